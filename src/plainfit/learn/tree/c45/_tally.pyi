import numpy as np

CELL: np.dtype[np.void]

class ColumnTally:
    def __init__(self, most_rows: int, n_classes: int) -> None: ...

from collections.abc import Sequence

from plainfit.arrays import Codes, Floats, Rows
from plainfit.models.tree import Tree

class Walker:
    def __init__(self, tree: Tree, cells: Sequence[Floats | Codes]) -> None: ...
    def descend(self, nodes: Codes, rows: Rows | None, first_row: int) -> None: ...

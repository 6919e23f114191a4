from plainfit.arrays import Floats, Rows

class Pool:
    def __init__(
        self,
        hessian: Floats,
        ridge: Floats,
        target: Floats,
        penalties: Floats,
        directions: Floats,
        sizes: Rows,
        present: int,
    ) -> None: ...
    def chosen(self) -> tuple[Rows, Floats]: ...
    def improve(self, most: int, fixed: int, least_gain: float, least_swap: float) -> None: ...

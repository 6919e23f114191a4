from plainfit.arrays import Codes, Floats
from plainfit.learn.tree.c45.nodes import Log, Nodes, Records

def estimated_errors(rows: float, errors: float) -> float: ...

class Pruner:
    n_decisions: int
    def __init__(
        self,
        nodes: Nodes,
        codes: Codes,
        parts: Records,
        unit: float,
        costs: Floats | None,
        log: Log | None,
    ) -> None: ...
    def advance(self, parts: int) -> bool: ...

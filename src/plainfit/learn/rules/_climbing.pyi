from plainfit.arrays import Codes, Floats
from plainfit.learn.rules.bins import Bins, Tests
from plainfit.learn.rules.prices import Prices

class Climber:
    def __init__(self, bins: Bins, prices: Prices, most_conditions: int) -> None: ...
    def climb(
        self, tests: Tests, gains: Floats, cautions: Floats
    ) -> list[tuple[int, bytes, int, float]]: ...
    def covered_rows(self, tests: Tests) -> Codes: ...

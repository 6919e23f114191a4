"""How a model read from a file says that it does not hold together."""

from plainfit.errors import PlainfitError


def require(holds: object, fault: str) -> None:
    if not holds:
        raise PlainfitError(fault)

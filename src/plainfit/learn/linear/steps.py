"""The normal equations of a finished fit, gathered only when worked steps are asked for."""

from functools import partial
from operator import add

import numpy as np

from plainfit.arrays import Floats
from plainfit.learn.linear.source import Block, Design, Source
from plainfit.models.linear import Linear
from plainfit.models.linear_steps import LinearSteps

_MOST_ROWS = 200
_MOST_TERMS = 200


def recorded(source: Source, model: Linear, penalty: Floats) -> LinearSteps:
    design = Design(model.equation.terms)
    products = source.gather(design, partial(_products, min(model.size, _MOST_TERMS)), add)
    first = source.gather(design, _numbered_rows, _earliest)
    first = _earliest(first, first[:0])
    return LinearSteps(
        x=first[:, 2:-1],
        y=first[:, -1],
        weights=first[:, 1],
        is_weighted=source.gather(Design(()), _is_weighted, max),
        xtx=products[:, :-1],
        xty=products[:, -1],
        penalty=penalty,
    )


def _products(terms: int, block: Block) -> Floats:
    values = block.values()
    return (values[:terms] * block.weights) @ values.T


def _numbered_rows(block: Block) -> Floats:
    return np.column_stack([block.data.row_numbers[block.rows], block.weights, block.values().T])


def _earliest(first: Floats, second: Floats) -> Floats:
    rows = np.vstack([first, second])
    return rows[np.argsort(rows[:, 0])[:_MOST_ROWS]]


def _is_weighted(block: Block) -> bool:
    return bool((block.weights != 1).any())

"""The pictures that users ask for."""

import os
from dataclasses import dataclass
from typing import get_args

from plainfit.errors import PlainfitError, not_found
from plainfit.models.fitted import Fitted
from plainfit.output import write_whole
from plainfit.render import pictures
from plainfit.table.dataset import Dataset

_NEEDS = {
    "overfitting": "a learner that compared sizes on held-out rows",
    "calibration": "a class as the target, and a held-out score (fit with cv=5)",
    "residuals": 'a number as the target, and rows to draw, as in picture("residuals", data)',
    "coefficients": 'model="linear"',
    "degrees": 'model="linear" on one numeric column, with degree="auto"',
}


@dataclass(frozen=True, repr=False)
class Picture:
    """Display it in a notebook, save it, or take its `svg`."""

    svg: str

    def save(self, path: str | os.PathLike[str]) -> None:
        write_whole(path, self.svg.encode())

    def __repr__(self) -> str:
        return "<plainfit picture: display it in a notebook, or save it as an SVG file>"

    def _repr_svg_(self) -> str:
        return self.svg


def picture_of(fitted: Fitted, name: str, data: Dataset | None) -> Picture:
    if name not in (names := get_args(pictures.PictureName)):
        raise not_found("picture", name, names)
    if (svg := pictures.picture(fitted, name, data)) is None:
        raise PlainfitError(f'The picture "{name}" needs {_NEEDS[name]}.')
    return Picture(svg)

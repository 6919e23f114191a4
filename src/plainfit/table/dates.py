"""Dates as ordered numbers: days since 1970-01-01, with the time of day as the fraction."""

from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Floats

_EPOCH = datetime(1970, 1, 1)
_DAY = timedelta(days=1)


def to_days(moment: date) -> float:
    """The number that stands for a date or a time. One with a time zone is taken in UTC."""
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day)
    epoch = _EPOCH if moment.utcoffset() is None else _EPOCH.replace(tzinfo=UTC)
    return (moment - epoch) / _DAY


def array_to_days(moments: NDArray[Any]) -> Floats:
    """The same for an array of datetime64, with NaN for NaT."""
    days: Floats = (moments.astype("datetime64[us]") - np.datetime64(_EPOCH)) / np.timedelta64(_DAY)
    return days


def to_datetime(days: float) -> datetime:
    """The time that a number stands for, held within the years 1 to 9999."""
    days = min(max(days, to_days(date.min)), to_days(datetime.max.replace(microsecond=0)))
    # A float of days resolves about a microsecond, so the roundest time that fits is the one meant.
    for digits in (0, 3):
        moment = _EPOCH + timedelta(seconds=round(days * 86_400, digits))
        if to_days(moment) == days:
            return moment
    return _EPOCH + timedelta(days=days)


def date_text(days: float) -> str:
    """2024-03-01, or 2024-03-01 14:30:00 where there is a time of day."""
    return to_datetime(days).isoformat(" ").removesuffix(" 00:00:00")

"""The files of SPSS, Stata and SAS, with their value labels and their ways to count time."""

import io
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from plainfit.arrays import Floats
from plainfit.errors import PlainfitError, listing, missing_extra
from plainfit.options import ReadOptions
from plainfit.table import limits
from plainfit.table.dates import array_to_days
from plainfit.table.names import Remark, flag, gather, make_header
from plainfit.table.raw import Cells, Numbers, RawColumn, RawTable, as_cells, declare, held, text_of
from plainfit.table.sources.arrays import list_column

_SIGNATURES = {
    "read_sav": rb"\$FL[23]@",
    "read_por": rb"(?s).{0,80}SPSS PORT FILE.{300,500}SPSSPORT",
    "read_dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01[\0\1]",
    "read_sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "read_xport": rb"HEADER RECORD\*{7}LIB",
}
_SPSS = {
    "seconds since 1582": "[AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR",
    "time": "TIME",
    "duration": "[DM]TIME",
}
_SAS = {
    "seconds since 1960": "DATETIME|DATEAMPM|MDYAMPM|NLDATM[A-Z]*|DT(DATE|MONYY|WKDATX|YEAR|YYQC)"
    "|(IS|E|B)8601(D[TNXZ]|LX)",
    "days since 1960": "DATE|NLDATE[A-Z]*|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY"
    "|YYMON|(WEEK|WORD)DAT[EX]|JULIAN|YEAR|(IS|E|B)8601DA",
    "time": "TIME|TIMEAMPM|HHMM|HOUR|NLTIME|(IS|E|B)8601(T[MXZ]|LZ)",
    "time of day": "TOD",
    "duration": "MMSS",
}
_STATA = {
    "milliseconds since 1960": "%-?t[cC].*",
    "days since 1960": "%-?t?d.*",
    "weeks": "%-?tw.*",
    "months": "%-?tm.*",
    "quarters": "%-?tq.*",
    "half-years": "%-?th.*",
}
_FORMATS = {
    "read_sav": _SPSS,
    "read_por": _SPSS,
    "read_dta": _STATA,
    "read_sas7bdat": _SAS,
    "read_xport": _SAS,
}
"""What a number counts, by the display format of its column."""
_NO_ANSWER = re.compile(
    r"(?i)refus|declined|n.?t know|missing|unknown|inapplicable|no (answer|response|data)"
    r"|not (applicable|asked|answered|available|ascertained|stated|sure)"
    r"|^(dk|na|n/a|iap|skip(ped)?)$"
)
_DAY = 86_400
_DAYS_BEFORE_1970 = {"1582": 141_428, "1960": 3_653}
_IN_A_DAY = {"days": 1, "seconds": _DAY, "milliseconds": 1_000 * _DAY}
_MONTHS = {"months": 1, "quarters": 3, "half-years": 6}
_FARTHEST = 90_000
"""So many periods from 1960 cannot be a date."""


def reader_for(content: bytes) -> str | None:
    """Return the name of pyreadstat's function for this content, if it has one."""
    return next((name for name, start in _SIGNATURES.items() if re.match(start, content)), None)


def open_stats(
    content: bytes, reader: str, path: str, name: str, options: ReadOptions, edition: int
) -> RawTable:
    read = partial(_read, reader, content, name, options)
    about = read(metadataonly=True)[1]
    limits.check_columns(about.number_columns)
    limits.check_cells(name, about.number_columns * (about.number_rows or 0))
    # pyreadstat converts only some formats, and wraps a duration at 24 hours.
    counts_time = edition >= 3
    data, about = read(disable_datetime_conversion=counts_time)
    labels = about.variable_value_labels
    if reader == "read_sas7bdat" and (catalog := _catalog_beside(path)):
        formats = _read("read_sas7bcat", catalog, catalog.name, options)[1].value_labels
        labels = {each: formats.get(key, {}) for each, key in about.variable_to_label.items()}
    header = make_header(list(data))
    columns, remarks, codes = {}, [], {}
    for own, column in zip(data, header.names, strict=True):
        found = list_column(list(data[own]), column)
        unit = _unit(reader, about.original_variable_types.get(own)) if counts_time else None
        if unit and isinstance(found, Numbers):
            found = _in_days(found.values.astype(np.float64), unit)
        else:
            found, codes[column], remark = _labelled(column, found, labels.get(own, {}))
            remarks += [(column, remark)] if remark else []
        columns[column] = held(found)
    rows = max(map(len, data.values()), default=0)
    return RawTable(
        columns,
        rows,
        header.unnamed,
        (*header.notes, *gather(remarks)),
        from_text=True,
        codes=codes,
    )


def _read(reader: str, source: bytes | Path, name: str, options: ReadOptions, **more: Any) -> Any:
    try:
        import pyreadstat
    except ImportError:
        raise missing_extra("stats", f"Reading {name}, an SPSS, Stata or SAS file,") from None

    if encoding := options.get("encoding"):
        if reader == "read_por":
            raise PlainfitError(f"{name} carries its own character set. Leave out --encoding.")
        more["encoding"] = encoding
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    errors = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError)
    try:
        return getattr(pyreadstat, reader)(file, output_format="dict", **more)
    except (*errors, OSError) as error:
        if isinstance(error, UnicodeError) or re.search("encoding|character set", str(error)):
            raise PlainfitError(
                f"The text in {name} cannot be decoded ({error}). "
                "Name its --encoding, such as cp1252 or utf-8."
            ) from None
        if isinstance(source, Path):
            raise PlainfitError(
                f"{name}, the catalog of value labels, cannot be read ({error}). Get a new copy, "
                "or move it out of the folder to read the data without labels."
            ) from None
        raise PlainfitError(f"{name} is damaged ({error}). Get a new copy.") from None


def _unit(reader: str, form: str | None) -> str | None:
    units = _FORMATS[reader].items()
    return next((u for u, names in units if re.fullmatch(rf"(?:{names})[\d.]*", form or "")), None)


def _in_days(counts: Floats, unit: str) -> Numbers:
    tick, _, year = unit.partition(" since ")
    if year:
        in_a_day = _IN_A_DAY[tick]
        return Numbers((counts - _DAYS_BEFORE_1970[year] * in_a_day) / in_a_day, "date")
    if unit == "weeks" or unit in _MONTHS:
        known = np.abs(counts) < _FARTHEST
        periods = np.floor(np.where(known, counts, 0)).astype(np.int64)
        # Stata's year has 52 weeks, and the first starts on 1 January.
        months = periods // 52 * 12 if unit == "weeks" else periods * _MONTHS[unit]
        days = array_to_days(np.datetime64("1960-01") + months.astype("timedelta64[M]"))
        return Numbers(
            np.where(known, days + (unit == "weeks") * 7 * (periods % 52), np.nan), "date"
        )
    days = (counts % _DAY if unit == "time of day" else counts) / _DAY
    lasts = unit == "duration" or ((days < 0) | (days >= 1)).any()
    return Numbers(days, "date", clock="duration" if lasts else "time")


def _catalog_beside(path: str) -> Path | None:
    """Return the file in which SAS keeps the value labels."""
    data = Path(path).expanduser()
    catalogs = (data.with_suffix(".sas7bcat"), data.with_name("formats.sas7bcat"))
    return next(filter(Path.is_file, catalogs), None)


def _labelled(
    name: str, column: RawColumn, labels: Mapping[Any, str]
) -> tuple[RawColumn, tuple[float, ...], Remark | None]:
    """Return a column as its labels, unless only a few of its numbers have one, as 99 = refused.

    Then those that stand for no answer are returned as codes, with a remark on the others.
    """
    if not labels:
        return column, (), None
    cells = as_cells(column)
    words = {text_of(code): word for code, word in labels.items()}
    used = [text for text in cells.texts if text in words]
    if isinstance(column, Cells) or 3 * len(used) >= 2 * len(cells.texts):
        named = Cells(cells.codes, [words.get(text, text) for text in cells.texts])
        return declare(named, named.texts), (), None
    codes = tuple(float(text) for text in used if _NO_ANSWER.search(words[text]))
    if len(codes) == len(used):
        return column, codes, None
    pairs = listing((f'{text} is "{words[text]}"' for text in used), 3)
    undo = flag("special", f"{name}={'|'.join(used)}")
    return column, codes, Remark("Labels", f"read as numbers, though {pairs} ({undo})")

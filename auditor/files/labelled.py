"""Stata, SPSS and SAS files, with their value labels in place of the codes."""

import io
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from auditor.files import source
from auditor.files.grid import trim
from auditor.files.source import BYTES_PER_CELL, check_bytes, check_shape, refusing
from auditor.text import Note, as_text, distinct, listed

# By pyreadstat's name for it, each format's own name and how its files start.
FORMATS = {
    "dta": ("Stata", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00"),
    "sav": ("SPSS", rb"\$FL[23]"),
    "sas7bdat": ("SAS", rb"\x00{12}\xc2\xea\x81\x60"),
    "xport": ("SAS transport", rb"HEADER RECORD\*{7}LIB"),
}
MAX_UNLABELLED = 20  # with more values that have no label, a column is a measure
DAY = 86_400
# The display formats of dates: when each counts from, and the seconds or months in its unit.
STATA_DATES = {
    r"%-?t[cC]": ("1960", 0.001, "s"),
    r"%-?t?d": ("1960", DAY, "s"),
    r"%-?tw": ("1960", 1, "W"),
    r"%-?tm": ("1960", 1, "M"),
    r"%-?tq": ("1960", 3, "M"),
    r"%-?th": ("1960", 6, "M"),
}
SAS_DATES = {
    r"DATETIME|(DATE|MDY)AMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|([BE]|IS)8601(D[NTXZ]|LX)|NLDATM"
    r"|EURDFDT": ("1960", 1, "s"),
    r"(DATE|DAY|DOWNAME|JULDAY|JULIAN|MONNAME|MONTH|MONYY|QTRR?|YEAR|YYMON|MINGUO|NENGO"
    r"|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|(WEEK|WORD)DAT[EX]|WEEKDAY|(YY)?WEEK[UVW]"
    r")[\d.]*$|([BE]|IS)8601DA|NLDATE|EURDF": ("1960", DAY, "s"),
}
SPSS_DATES = {r"[AEJS]?DATE|QYR|MOYR|WKYR|YMDHMS": ("1582-10-14", 1, "s")}
DATES: dict[str, Mapping[str, tuple[str, float, str]]] = {
    "dta": STATA_DATES,
    "sav": SPSS_DATES,
    "sas7bdat": SAS_DATES,
    "xport": SAS_DATES,
}
TIME_OF_DAY = r"(D?TIME|TIMEAMPM|HHMM|TOD|([BE]|IS)8601TM)[\d.]*$"


def labelled_format(data: bytes) -> str | None:
    return next((key for key, (_, start) in FORMATS.items() if re.match(start, data)), None)


def read_labelled(
    data: bytes, kind: str, encoding: str | None, catalogue: bytes | None, notes: list[Note]
) -> pd.DataFrame:
    """SAS keeps its labels in a second file, the `catalogue`."""
    import pyreadstat  # Few files need it.

    def read(**options: Any) -> Any:
        reader = getattr(pyreadstat, f"read_{kind}")
        # The library knows only some formats of dates, and takes others in the wrong unit.
        options |= {"encoding": encoding, "disable_datetime_conversion": True}
        return reader(io.BytesIO(data), **options)

    def advice(error: BaseException) -> str:
        return (
            f"The {FORMATS[kind][0]} file cannot be read ({error}). Set the encoding if that is "
            "the cause, or export it again."
        )

    faults = pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError
    with refusing(advice, *faults):
        about = read(metadataonly=True)[1]
        check_shape(about.number_rows or 0, about.number_columns)
        widths = about.variable_storage_width.values()
        row_bytes = max(sum(max(width, BYTES_PER_CELL) for width in widths), 1)
        check_bytes((about.number_rows or 0) * row_bytes)
        # Not all files count their rows.
        frame, about = read(row_limit=source.MAX_BYTES // row_bytes + 1)
        check_bytes(len(frame) * row_bytes)
        labels = about.variable_value_labels
        if catalogue:
            sets = pyreadstat.read_sas7bcat(io.BytesIO(catalogue), encoding)[1].value_labels
            labels = {name: sets.get(key, {}) for name, key in about.variable_to_label.items()}
    if frame.empty:
        raise ValueError("The file has no rows. Export it again.")

    columns, labelled, coded = {}, [], []
    for name, cells in frame.items():
        columns[name] = cells = _narrowed(cells, about.readstat_variable_types[name])
        display = about.original_variable_types.get(name) or ""
        if (dates := _as_dates(cells, kind, display)) is not None:
            columns[name] = dates
        elif own := labels.get(name):
            present = sorted(cells.dropna().unique())
            if _are_categories(present, own):
                texts = _texts(present, own)
                columns[name] = cells.map(texts).astype(pd.CategoricalDtype(list(texts.values())))
                labelled.append(name)
            elif found := [f"{as_text(v)} ({own[v]})" for v in present if v in own]:
                coded.append(
                    Note.without_counts(
                        f"Kept the numbers of '{name}', though it labels {listed(found)}."
                    )
                )
    if labelled:
        notes.append(
            Note.without_counts(f"Read value labels in place of the codes in {listed(labelled)}.")
        )
    notes.extend(coded)
    return pd.DataFrame(columns, copy=False)


def _as_dates(cells: "pd.Series[Any]", kind: str, display: str) -> "pd.Series[Any] | None":
    """If the column's display format says that it holds dates or times of day."""
    is_time = bool(re.match(TIME_OF_DAY, display))
    scales = (scale for form, scale in DATES[kind].items() if re.match(form, display))
    scale = ("1960", 1, "s") if is_time else next(scales, None)
    if scale is None or cells.dtype.kind not in "iuf":
        return None
    origin, size, unit = scale
    counts = cells.to_numpy(float, na_value=np.nan) * size
    if (np.abs(counts) > 8000 * {"s": 365 * DAY, "W": 52, "M": 12}[unit]).any():  # past year 9999
        return None
    if unit == "s":
        dates = np.datetime64(origin, "ms") + (1000 * counts).round().astype("timedelta64[ms]")
    elif unit == "M":
        dates = np.datetime64(origin, "M") + counts.astype("timedelta64[M]")
    else:  # each of Stata's years has 52 weeks, and starts one
        years = np.datetime64(origin, "Y") + (counts // 52).astype("timedelta64[Y]")
        dates = years + (7 * (counts % 52)).astype("timedelta64[D]")
    found = pd.Series(dates.astype("datetime64[us]"), cells.index)
    return found.dt.time if is_time else found


def _are_categories(present: list[Any], labels: Mapping[Any, str]) -> bool:
    """By where the labels start, and not by how many occur, so that files with one set agree.

    Labels on the ends of a scale, or on 99 for "Refused", do not make a measure categories.
    """
    bare = [value for value in present if value not in labels]
    if not bare or isinstance(bare[0], str):
        return len(bare) < len(present)
    codes = sorted(code for code in labels if not isinstance(code, str) and code >= 0)
    if len(codes) < 2 or len(bare) > max(MAX_UNLABELLED, len(codes)):
        return False
    below = [value for value in bare if 0 <= value < codes[1]]
    return len(below) < 2 and all(value < codes[0] for value in below)


def _texts(present: list[Any], labels: Mapping[Any, str]) -> dict[Any, str]:
    """Codes that share a label stay apart, as "Springfield (1)" and "Springfield (2)"."""
    uses = Counter(map(as_text, labels.values()))
    texts = (as_text(labels.get(value) or value) for value in present)
    marked = (
        f"{text} ({as_text(value)})" if uses[text] > 1 else text
        for value, text in zip(present, texts, strict=True)
    )
    return dict(zip(present, distinct(marked), strict=True))


def _narrowed(cells: "pd.Series[Any]", stored: str) -> "pd.Series[Any]":
    """SAS and SPSS store every number as a float, and pyreadstat widens Stata's."""
    if stored == "string":
        return trim(cells.astype("str"))
    if pd.api.types.infer_dtype(cells) == "integer":  # Beside blanks, they come as objects.
        cells = cells.astype(float)
    if cells.dtype.kind != "f":
        return cells
    present = cells.dropna()
    if ((present.abs() < 2**53) & (present == present.round())).all():
        return cells.astype("Int64" if cells.hasnans else "int64")
    return cells.astype(np.float32) if stored == "float" else cells

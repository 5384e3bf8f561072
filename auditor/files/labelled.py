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
from auditor.files.source import BYTES_PER_CELL, as_value_error, check_bytes, check_shape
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
    """The key in `FORMATS` of the file's format, if it is one of them."""
    return next((key for key, (_, start) in FORMATS.items() if re.match(start, data)), None)


def read_labelled(
    data: bytes, kind: str, encoding: str | None, catalogue: bytes | None, notes: list[Note]
) -> pd.DataFrame:
    """`kind` is a key of `FORMATS`. SAS keeps its labels in a second file, the `catalogue`."""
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
    with as_value_error(advice, *faults):
        metadata = read(metadataonly=True)[1]
        check_shape(metadata.number_rows or 0, metadata.number_columns)
        widths = metadata.variable_storage_width.values()
        row_bytes = max(sum(max(width, BYTES_PER_CELL) for width in widths), 1)
        check_bytes((metadata.number_rows or 0) * row_bytes)
        # Not all files count their rows.
        frame, metadata = read(row_limit=source.MAX_BYTES // row_bytes + 1)
        check_bytes(len(frame) * row_bytes)
        labels = metadata.variable_value_labels
        if catalogue:
            sets = pyreadstat.read_sas7bcat(io.BytesIO(catalogue), encoding)[1].value_labels
            labels = {name: sets.get(key, {}) for name, key in metadata.variable_to_label.items()}
    if frame.empty:
        raise ValueError("The file has no rows. Export it again.")

    columns, labelled, kept_as_numbers = {}, [], []
    for name, cells in frame.items():
        columns[name] = cells = _narrowed(cells, metadata.readstat_variable_types[name])
        display = metadata.original_variable_types.get(name) or ""
        if (dates := _as_dates(cells, kind, display)) is not None:
            columns[name] = dates
        elif value_labels := labels.get(name):
            present = sorted(cells.dropna().unique())
            if _are_categories(present, value_labels):
                texts = _texts(present, value_labels)
                columns[name] = cells.map(texts).astype(pd.CategoricalDtype(list(texts.values())))
                labelled.append(name)
            elif examples := [
                f"{as_text(code)} ({value_labels[code]})"
                for code in present
                if code in value_labels
            ]:
                kept_as_numbers.append(
                    Note.without_counts(
                        f"Kept the numbers of '{name}', though it labels {listed(examples)}."
                    )
                )
    if labelled:
        notes.append(
            Note.without_counts(f"Read value labels in place of the codes in {listed(labelled)}.")
        )
    notes.extend(kept_as_numbers)
    return pd.DataFrame(columns, copy=False)


def _as_dates(cells: "pd.Series[Any]", kind: str, display: str) -> "pd.Series[Any] | None":
    """The column as dates or times of day, if its display format says so; otherwise None."""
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
    else:  # Stata's years have 52 weeks, and week 1 starts on 1 January
        years = np.datetime64(origin, "Y") + (counts // 52).astype("timedelta64[Y]")
        dates = years + (7 * (counts % 52)).astype("timedelta64[D]")
    stamps = pd.Series(dates.astype("datetime64[us]"), cells.index)
    return stamps.dt.time if is_time else stamps


def _are_categories(present: list[Any], labels: Mapping[Any, str]) -> bool:
    """Whether labelled codes are categories, and not a measurement with a few labels.

    Labels on the ends of a scale, or on 99 for "Refused", leave it a measurement. The test is
    where the labels start, not how many occur, so that files with the same labels agree.
    """
    unlabelled = [value for value in present if value not in labels]
    if not unlabelled or isinstance(unlabelled[0], str):
        return len(unlabelled) < len(present)
    codes = sorted(code for code in labels if not isinstance(code, str) and code >= 0)
    if len(codes) < 2 or len(unlabelled) > max(MAX_UNLABELLED, len(codes)):
        return False
    below = [value for value in unlabelled if 0 <= value < codes[1]]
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
    """Whole numbers as integers, and Stata's floats as float32. pyreadstat widens them all."""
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

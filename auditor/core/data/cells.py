"""Numbers as models and registries write them: tensor(0.92), [0.08, 0.92], $1,200, > 89."""

import math
import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from auditor.arrays import Array
from auditor.files import to_numbers
from auditor.files.numbers import not_numbers
from auditor.text import Note, as_text, counted, listed, quoted

_NUMBER = r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf(?:inity)?|nan)"
_CALL = r"(?:[a-z_]+\.)*(?:tensor|array|(?:dense)?vector|b?float\d*|decimal|list|c)\("
_OPENING, _CLOSING = rf"(?:{_CALL}|[\[{{])[\[('\s]*", r"[\])}'\s]*"
_KEYWORDS = r"(?:,\s*[a-z_]+=.*)?"  # device='cuda:0', dtype=float32
_WRAPPED = rf"(?i)^(?:{_OPENING}{_NUMBER}{_CLOSING}{_KEYWORDS}[\])}}]|\({_NUMBER},\))$"
_ITEM = rf"(?:{_CALL})?{_NUMBER}\)?"
_PAIR = rf"(?i)^(?:{_OPENING}|\(){_ITEM}(?:,\s*|\s+){_ITEM}{_CLOSING}{_KEYWORDS}[\])}}]$"
_INTERVAL = r"^(\[[^(]*\)|\([^[]*\])$"
_CURRENCY = r"[A-Z]{0,2}\$|[€£¥￥₹₩₽₺₪₦₱฿]|USD|EUR|GBP|JPY|CNY|INR|CHF|CAD|AUD|kr\.?|zł|Kč|元|円"
_AMOUNT = r"[−-]?\d[\d.,' \xa0]*|-"
_MONEY = rf"[−(-]?\s*(?:(?:{_CURRENCY})\s*\(?(?:{_AMOUNT})|(?:{_AMOUNT})\s*(?:{_CURRENCY}))\)?"
_LIMIT = r"([+-]?\d[\d.,]*%?)"
# Each way to write an open end, with the side of its limit on which the number lies.
_OPEN_ENDS = {
    rf"(?:>|over|above|more than|older than)\s*{_LIMIT}": (1, True),
    rf"(?:>=|≥)\s*{_LIMIT}": (1, False),
    rf"{_LIMIT}\s*(?:\+|plus|(?:years )?(?:or|and|&) (?:older|over|above|more|up))": (1, False),
    rf"(?:<|under|below|less than|younger than)\s*{_LIMIT}": (-1, True),
    rf"(?:<=|≤)\s*{_LIMIT}": (-1, False),
    rf"{_LIMIT}\s*(?:years )?(?:or|and|&) (?:younger|under|below|less|fewer)": (-1, False),
}
BRACKETS = "[](){}' \t\r\n"
PAIR_ROUNDING = 0.011


class UnreadableCells(ValueError):
    """Some cells of a column of numbers hold something else."""

    def __init__(self, values: pd.Series, rows: Array) -> None:
        count = int(rows.sum())
        super().__init__(
            f"Column '{values.name}' has {counted(count, 'value')} that cannot be read as "
            f"a number, such as {quoted(values[rows].iloc[0])} (index "
            f"{listed(values.index[rows], quote=False)}). Correct or empty those cells, or choose "
            "another column."
        )
        self.rows = rows


class ParsedNumbers(NamedTuple):
    numbers: Array
    notes: tuple[Note, ...] = ()
    known_within: tuple[float, float] = (-math.inf, math.inf)  # up to cells such as '> 89'


def as_numbers(values: pd.Series) -> Array:
    """`to_numbers`, also for wrapped numbers, pairs of probabilities, money and open ends."""
    return read_numbers(values).numbers


def read_numbers(values: pd.Series) -> ParsedNumbers:
    """The numbers, with NaN for a blank, and a note on each kind of cell that was rewritten."""
    with suppress(ValueError):
        return ParsedNumbers(to_numbers(values))
    is_python = values.dtype == object or isinstance(values.dtype, pd.ArrowDtype)
    cells = values.astype(object).map(_as_list) if is_python else values
    text = cells.astype("str").str.strip().reset_index(drop=True)
    changes: list[str] = []
    for rewrite in (_unwrapped, _second_of_pairs, _without_currency):
        text = rewrite(text, changes)
    notes = [Note.without_counts(f"In '{values.name}', {change}.") for change in changes]
    limits, sides, is_strict = _open_ends(text)
    if (unread := not_numbers(limits)).any():
        raise UnreadableCells(values, unread)
    numbers = to_numbers(limits)
    if is_strict.any():  # above 89 is 90 among whole numbers
        is_whole = not np.nan_to_num(numbers - np.floor(np.nan_to_num(numbers)), posinf=0).any()
        beyond = numbers + sides if is_whole else np.nextafter(numbers, np.copysign(np.inf, sides))
        numbers = np.where(is_strict, beyond, numbers)
    if sides.any():
        ends = dict(zip(text[sides != 0], numbers[sides != 0], strict=True))
        examples = [f"{quoted(cell)} as {number:.10g}" for cell, number in ends.items()]
        limits_read = f"open ends are read at their limit: {listed(examples, quote=False)}"
        notes.append(Note(f"In '{values.name}', {limits_read}."))
    within = numbers[sides < 0].max(initial=-np.inf), numbers[sides > 0].min(initial=np.inf)
    return ParsedNumbers(numbers, tuple(notes), within)


def _as_list(cell: object) -> object:
    """Arrays and tensors print only some of their digits."""
    return cell.tolist() if hasattr(cell, "tolist") else cell


def _matches(text: pd.Series, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(pa.array(text), pattern).fill_null(False))


def _items(wrapped: pd.Series, *places: int) -> list[pd.Series]:
    """The numbers at some places in each cell. Splitting is much quicker than capturing them."""
    bare = pc.replace_substring_regex(pa.array(wrapped), rf"(?i){_CALL}|,\s*[a-z_]+=.*", "")
    parts = pc.utf8_split_whitespace(pc.utf8_trim(pc.replace_substring(bare, ",", " "), BRACKETS))
    items = (pc.utf8_trim(pc.list_element(parts, place), BRACKETS) for place in places)
    return [pd.Series(pd.array(item, dtype="str"), wrapped.index) for item in items]


def _unwrapped(text: pd.Series, changes: list[str]) -> pd.Series:
    """The number inside cells such as tensor(0.92) and [0.92]."""
    if not (matches := _matches(text, _WRAPPED)).any():
        return text
    changes.append(f"the number is taken out of cells such as {quoted(text[matches].iloc[0])}")
    return text.mask(matches, _items(text[matches], 0)[0])


def _second_of_pairs(text: pd.Series, changes: list[str]) -> pd.Series:
    """The second ranks as the pair does only if they sum to 1 or, as margins do, to 0."""
    if not (matches := _matches(text, _PAIR) & ~_matches(text, _INTERVAL)).any():
        return text
    pairs = text[matches]
    first, second = _items(pairs, 0, 1)
    with np.errstate(invalid="ignore"):
        sums = to_numbers(first) + to_numbers(second)
    if (odd := abs(sums - 1) > PAIR_ROUNDING).any() and (abs(sums) > PAIR_ROUNDING).any():
        raise ValueError(
            f"Column '{text.name}' holds pairs that are not two classes' probabilities, such as "
            f"{quoted(pairs[odd].iloc[0])}. Export one number for each row: for a pair of logits, "
            "the second less the first."
        )
    changes.append(f"the second number of each pair, such as {quoted(pairs.iloc[0])}, is used")
    return text.mask(matches, second)


def _without_currency(text: pd.Series, changes: list[str]) -> pd.Series:
    if not (matches := text.str.fullmatch(_MONEY)).any():
        return text
    money = text[matches]
    signs = money.str.replace(rf"^.*?({_CURRENCY}).*$", r"\1", regex=True).unique()
    if len(signs) > 1:
        raise ValueError(f"Column '{text.name}' mixes {listed(signs)}. Convert it to one currency.")
    bare = money.str.replace(rf"{_CURRENCY}|[\s\xa0)]", "", regex=True)
    bare = bare.str.replace("(", "-").replace("-", "0")  # as accountants write a loss, and zero
    # Money has no three decimals, unless it is a price in dollars or pounds.
    for mark in "," if re.search("[$£]", signs[0]) else ",.":
        if bare.str.fullmatch(rf"[−-]?(0|[1-9]\d{{0,2}}(\{mark}\d{{3}})*)").all():
            bare = bare.str.replace(mark, "")
    changes.append(f"amounts such as {quoted(money.iloc[0])} are read without their currency")
    return text.mask(matches, bare)


def _open_ends(text: pd.Series) -> tuple[pd.Series, Array, Array]:
    """Each cell's number or limit; 1 where it may be higher, -1 if lower; and whether it must."""
    sides, is_strict = np.zeros(len(text), np.int8), np.zeros(len(text), bool)
    odd = text[not_numbers(text)]
    if len(odd) == text.count():  # "< 65" and "65+" alone are the names of bands
        return text, sides, is_strict
    limits = text.copy()
    for pattern, (side, strictly) in _OPEN_ENDS.items():
        whole = f"(?i)^{pattern}$"
        rows = odd.index[odd.str.match(whole)]
        limits[rows] = odd[rows].str.replace(whole, r"\1", regex=True)
        sides[rows], is_strict[rows] = side, strictly
    return limits, sides, is_strict


def check_edges(name: object, parsed: ParsedNumbers, edges: tuple[float, ...]) -> None:
    """Refuse an edge that may have a row with an open end on either side."""
    low, high = parsed.known_within
    if beyond := [edge for edge in edges if math.isfinite(edge) and not low < edge <= high]:
        limit = f"{high:.10g} and above" if beyond[0] > high else f"{low:.10g} and below"
        raise ValueError(
            f"'{name}' does not tell apart {limit}, so it cannot be split at "
            f"{as_text(beyond[0])}. Move that edge."
        )

"""Making page one fit the paper: each part has a limit, and the type shrinks as the page fills."""

import math
import re
from collections.abc import Sequence
from typing import Any
from unicodedata import east_asian_width

from auditor.core.plan import Cover
from auditor.text import legible, shortened

# The most letters of each part.
ROOM = {
    "title": 110, "model": 90, "intended_use": 330, "notes": 420, "signer": 44, "headline": 460,
    "fact": 300, "caution": 230, "feature": 36, "group": 46, "unjudged": 260,
}  # fmt: skip
# At the largest type, in points, a line holds so many letters and a sheet so many lines.
LARGEST_TYPE, SMALLEST_TYPE, LINE_LETTERS, SHEET_LINES = 11, 6.5, 97, 48
# Rather than set smaller type than this, the analyst's longer texts get only this share of room.
SMALL_TYPE, TIGHT = 7.5, 0.3
MAX_SIGNERS = 4
COVER_LABELS = {
    "title": "Title",
    "model": "Model",
    "intended_use": "Intended use",
    "notes": "Notes",
}


def fitted(cover: Cover, score: str, page: dict[str, Any]) -> tuple[dict[str, Any], float]:
    """The parts of the cover, and the size of type."""
    parts = cover_parts(cover, score)
    if type_size(page, parts) < SMALL_TYPE:
        parts = cover_parts(cover, score, TIGHT)
    return parts, type_size(page, parts)


def cover_parts(cover: Cover, score: str, share: float = 1) -> dict[str, Any]:
    """The analyst's texts, cut to `share` of their room. What is cut goes whole on page two."""
    model = ", version ".join(filter(None, [cover.model or score, cover.version]))
    whole = {
        "title": cover.title or f"Subgroup audit of {cover.model or score}",
        "model": f"{model} (the column '{score}')" if cover.model else model,
        "intended_use": cover.intended_use,
        "notes": cover.notes,
    }
    shown = {
        name: cut(text, max(int(share * ROOM[name]), min(ROOM[name], 110)))
        for name, text in whole.items()
    }
    signers = [cut(name, ROOM["signer"]) for name in cover.sign_off]
    fits = len(signers) <= MAX_SIGNERS and signers == list(map(_one_line, cover.sign_off))
    return shown | {
        "in_full": {
            COVER_LABELS[name]: text
            for name, text in whole.items()
            if shown[name] != _one_line(text)
        },
        "signers": signers if fits else [],
        "later_signers": [] if fits else cover.sign_off,
    }


def type_size(page: dict[str, Any], cover: dict[str, Any]) -> float:
    """The largest, in points, at which the page should fit a sheet.

    Each part's lines are estimated from its share of the page's width and its size in document.css.
    """

    def lines(size: float) -> float:
        def wrapped(texts: Any, share: float = 1) -> int:
            letters = share * LINE_LETTERS * LARGEST_TYPE / size
            return sum(math.ceil(width(text) / letters) for text in texts)

        facts = [cover["model"], cover["intended_use"], *page["facts"].values()]
        steps = wrapped((" ".join(step) for step in page["steps"]), 0.46) + 0.4 * len(page["steps"])
        return float(
            1.9 * wrapped([cover["title"]], 0.5)
            + 1.2 * wrapped([f"{page['status']} {page['headline']}"], 0.74)
            + 1.1 * wrapped(facts, 0.85)
            + 1.2 * wrapped([*page["cautions"], *page["unjudged"], *page["briefs"].values()], 0.92)
            + wrapped([cover["notes"]], 0.95)
            + 1.25 * page["scorecard"].count("<tr>")
            + max(steps + 2, (page["chart_height"] or 0) / 18.5 + 4)
            + 4 * bool(cover["signers"])
            + 2 * bool(cover["notes"])
            + 11  # headings, keys and margins
        )

    sizes = [LARGEST_TYPE - step / 4 for step in range(int(4 * (LARGEST_TYPE - SMALLEST_TYPE)))]
    fitting = (size for size in sizes if lines(size) * size <= SHEET_LINES * LARGEST_TYPE)
    return next(fitting, SMALLEST_TYPE)


def cut(text: str, room: int) -> str:
    """On one line, and no wider than `room` ordinary letters."""
    text = _one_line(text)
    if width(text) <= room:
        return text
    text = text[:room]
    while width(text) > room - 1:
        text = text[:-1]
    return f"{text.rstrip()}…"


def short_name(pieces: Sequence[str], room: int) -> str:
    """A name from its pieces, such as features and levels. Each keeps its start and its end."""
    pieces = [legible(_single_spaced(piece)) for piece in pieces]
    for most in range(room, 7, -1):
        if width(short := "".join(shortened(piece, most) for piece in pieces)) <= room:
            break
    return cut(short, room)


def _one_line(text: str) -> str:
    return legible(_single_spaced(text).strip())


def _single_spaced(text: str) -> str:
    return re.sub(r"[ \t\r\n]+", " ", text)


def width(text: str) -> float:
    """Roughly, in lower-case Latin letters."""

    def of(letter: str) -> float:
        if letter in "MWmw@%" or east_asian_width(letter) in "WF":
            return 2.2 if letter in "W@" or not letter.isascii() else 1.7
        return 1.5 if letter.isupper() else 1 if letter.isascii() else 1.3

    return sum(map(of, text))

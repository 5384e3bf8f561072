"""Users' text in a form that XML, UTF-8 and the libraries that insist on them can take."""

import re

# Controls but for the tab and the line feed, halves of surrogate pairs, and two non-characters.
# Also the marks that set a direction: left open in a name, one mirrors the figures after it.
UNWRITABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202a-\u202e\u2066-\u2069]"
)


def legible(text: str) -> str:
    r"""Characters that cannot be shown are spelt out, as in `North\x0bWing`."""
    return UNWRITABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)

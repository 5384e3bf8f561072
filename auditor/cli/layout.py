"""Setting prose and tables within the terminal's width, whatever the script of a name."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import NamedTuple, TextIO
from unicodedata import category, east_asian_width

MIN_WIDTH, MAX_WIDTH = 40, 100
MAX_CELL, MAX_HEAD = 28, 16  # a longer reason, or a head that is longer than its cells, wraps
GAP = "  "
# What stays on one line, with the spaces before it: a word, "25 to 33", "500 of 799" or "≥ 80".
PIECE = re.compile(r" *(?:(?:[<>]=?|[≥≤]) )?[^ ]+(?:(?<=[\d%]) (?:to|of) [-−+]?\d[^ ]*)*")


class Column(NamedTuple):
    head: str
    cells: Sequence[str]


def width_of(stream: TextIO) -> int:
    """The columns to fill. A pipe or a file gets the most."""
    with suppress(OSError, ValueError):
        if stream.isatty() and (columns := os.get_terminal_size(stream.fileno()).columns):
            return min(max(columns, MIN_WIDTH), MAX_WIDTH)
    return MAX_WIDTH


def length(text: str) -> int:
    """In columns: an East Asian character takes two, and a combining mark none."""
    if text.isascii():
        return len(text)
    letters = (char for char in text if category(char) not in ("Mn", "Me"))
    return sum(2 if east_asian_width(char) in "WF" else 1 for char in letters)


def wrapped(text: str, width: int) -> list[str]:
    """Broken at spaces. Only what is wider than a whole line is broken elsewhere."""
    if length(text) <= width:
        return [text]
    lines = [""]
    for piece in _pieces(text, width):
        if length(lines[-1] + piece) <= width:
            lines[-1] += piece
        else:
            lines.append(piece.lstrip(" "))
    return [line for line in lines if line]


def _pieces(text: str, width: int) -> Iterator[str]:
    for piece in PIECE.findall(text):
        for word in [piece] if length(piece.lstrip()) <= width else re.findall(" *[^ ]+", piece):
            yield from [word] if length(word.lstrip()) <= width else word


def paragraph(line: str, width: int) -> list[str]:
    """`line` wrapped, and hung under its own indent and any number or dash that opens it."""
    lead = "".join(re.findall(r"^ *(?:\d{1,5}\. +|- )?", line))[: width // 2]
    first, *others = wrapped(line[len(lead) :], width - len(lead))
    return [lead + first, *(" " * len(lead) + other for other in others)]


def table(names: Column, columns: Sequence[Column], width: int) -> str:
    """Columns that do not fit continue in another block, which repeats the names.

    A name that is too long for its column has lines of its own, above its figures.
    """
    fitting = (n for n in map(length, [names.head, *names.cells]) if n <= width * 0.4)
    indent = max(fitting, default=0)
    blocks: list[list[tuple[Column, int]]] = [[]]
    for column in columns:
        size = min(_size(column), width - indent - len(GAP))
        if indent + sum(len(GAP) + taken for _, taken in [*blocks[-1], (column, size)]) > width:
            blocks.append([])
        blocks[-1].append((column, size))
    return "\n\n".join("\n".join(_block(names, indent, block, width)) for block in blocks)


def _size(column: Column) -> int:
    cells = min(max(map(length, column.cells), default=0), MAX_CELL)
    longest_word = max(map(length, column.head.split(" ")))
    return max(cells, min(longest_word, MAX_CELL), min(length(column.head), MAX_HEAD), 2)


def _block(
    names: Column, indent: int, block: list[tuple[Column, int]], width: int
) -> Iterator[str]:
    sizes = [size for _, size in block]
    texts = ([column.head, *column.cells] for column in (names, *(column for column, _ in block)))
    for name, *cells in zip(*texts, strict=True):
        if length(name) > indent:
            yield from wrapped(name, width)
            name = ""
        for start, *parts in zip_longest([name], *map(wrapped, cells, sizes), fillvalue=""):
            figures = (
                " " * (n - length(part)) + part for part, n in zip(parts, sizes, strict=True)
            )
            yield GAP.join([start + " " * (indent - length(start)), *figures]).rstrip()

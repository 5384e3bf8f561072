"""A metric typed as arithmetic. It is parsed into a tree of known operations, never run as code."""

import ast
import itertools
import math
import re
from collections.abc import Callable, Iterator, Mapping
from functools import reduce

import numpy as np

from auditor.arrays import Array, divide
from auditor.metrics.base import DIRECTIONS
from auditor.metrics.confusion import ConfusionMetric, Counts
from auditor.text import listed, quoted

MAX_NAME = 60
# Confusion matrices on which a formula is tried: ordinary ones, and every kind of lopsided one.
ORDINARY = np.array(list(itertools.permutations((1.1, 2.3, 4.7, 19.0)))).T
LOPSIDED = np.array(list(itertools.product((0, 1, 2, 3, 5, 10, 30, 1e3, 1e6), repeat=4))).T

MAX_CHARACTERS, MAX_DEPTH = 500, 40
CELLS = ("tp", "fp", "fn", "tn")
VARIABLES = (*CELLS, "n")
OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
UNARY: dict[str, Callable[..., Array]] = {
    "minus": np.negative,
    "sqrt": np.sqrt,
    "log": np.log,
    "abs": np.abs,
}
BINARY: dict[str, Callable[..., Array]] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power,
    "min": np.minimum, "max": np.maximum,
}  # fmt: skip
FUNCTIONS = ("sqrt", "log", "abs", "min", "max")
TO_PYTHON_SIGNS = str.maketrans({"^": "**", "×": "*", "÷": "/", "−": "-", "–": "-"})
SYNTAX_HELP = (
    f"Use numbers, {listed(VARIABLES, quote=False)}, + - * / ^, brackets and the functions "
    f"{listed(FUNCTIONS, quote=False)}, as in (tp + tn) / n."
)
Tree = float | str | tuple["Tree", ...]  # a number, a name, or an operation and its operands


class Formula(ConfusionMetric):
    """Arithmetic over the counts tp, fp, fn, tn and n.

    It is parsed, and never run as code. Where it divides by zero, the value is NaN with a note.

    A formula that changes with the size of a level, such as ``5 * fn + fp``, would call a level
    worse for being large. It gets a note and an interval, but no tiers or verdicts: divide it by n.

    Parameters
    ----------
    name : str
        What tables call it.
    expression : str
        Up to 500 characters of numbers, the counts, ``+ - * /``, ``^`` or ``**`` for a power,
        brackets, and ``sqrt``, ``log`` (natural), ``abs``, ``min`` and ``max``.
    direction : {"none", "higher", "lower"}, default "none"
        Which values are better. Tiers and verdicts need it.

    Examples
    --------
    >>> Formula("accuracy", "(tp + tn) / n", direction="higher").data_call(rows)
    0.625
    """

    def __init__(self, name: str, expression: str, direction: str = "none") -> None:
        if not (isinstance(name, str) and name.strip() and len(name) <= MAX_NAME):
            raise ValueError(f"A formula needs a name of 1 to {MAX_NAME} characters.")
        self.name = self.label = name
        self.decimals = 3  # its scale is not known
        self.expression, self.inputs = expression, list(CELLS)
        try:
            self._analyse(direction)
        except ValueError as error:
            raise ValueError(f"Formula {quoted(name)} cannot be used: {error}") from None

    def formula(self, counts: Counts) -> Array:
        cells = np.array([counts.tp, counts.fp, counts.fn, counts.tn], float)
        if self.depends_on_size:  # a draw's total weight varies, but a level's size is known
            size = counts.rows[..., :1] if counts.rows.ndim else counts.rows
            cells = cells * np.nan_to_num(divide(size, counts.rows))
        return self._of_cells(cells)

    def _analyse(self, direction: str) -> None:
        """Parse the expression, and learn its properties by trying it on sample matrices."""
        if not isinstance(self.expression, str):
            raise ValueError("its expression must be text, such as '(tp + tn) / n'.")
        if direction not in DIRECTIONS:
            raise ValueError(f"its direction is {direction!r}. Choose from {listed(DIRECTIONS)}.")
        self._tree = _parse(self.expression)
        symbols = set(_symbols(self._tree))
        if not (counts := symbols & set(VARIABLES)):
            raise ValueError(f"it uses none of {listed(VARIABLES, quote=False)}.")
        small, large = self._of_cells(1e3 * ORDINARY), self._of_cells(1e5 * ORDINARY)
        if np.isnan(small).all():
            raise ValueError(
                "for ordinary counts it divides by zero, is too large or has no value."
            )
        noise = 1e-3 * np.nanmax(np.abs(small))
        self.depends_on_size = not np.allclose(small, large, 1e-2, noise, equal_nan=True)
        self.direction = "none" if self.depends_on_size else direction
        self.note = "changes with the size of the group" if self.depends_on_size else ""
        self.undefined = "division by zero"
        if symbols & {"sqrt", "log", "^"}:
            self.undefined = "division by zero, or no real value"
        self.among = ""  # as for a `Rate`, if the formula uses only one class
        if counts == {"tp", "fn"}:
            self.among = "positives"
        elif counts == {"fp", "tn"}:
            self.among = "negatives"
        self.bounds = self._bounds()

    def _bounds(self) -> tuple[float, float]:
        """(0, 1) or (-1, 1) if no sample matrix leaves that range, and otherwise unbounded.

        A bounded metric is tested as a share or a correlation, which is safer in small levels.
        """
        values = self._of_cells(LOPSIDED)
        if self.depends_on_size or (np.abs(values) > 1 + 1e-9).any():
            return -math.inf, math.inf
        lowest = -1.0 if (values < -1e-9).any() else 0.0
        return lowest, 1.0

    def _of_cells(self, cells: Array) -> Array:
        return _evaluate(self._tree, dict(zip(VARIABLES, (*cells, cells.sum(axis=0)), strict=True)))


def _parse(expression: str) -> Tree:
    """Letter case does not matter, and a spreadsheet's leading `=` may stay."""
    if len(expression) > MAX_CHARACTERS:
        raise ValueError(
            f"it has {len(expression):,} characters, and the limit is {MAX_CHARACTERS}."
        )
    text = " ".join(expression.split()).removeprefix("=").strip().lower()
    text = text.translate(TO_PYTHON_SIGNS)
    if not text:
        raise ValueError(f"it is empty. {SYNTAX_HELP}")
    if stray := re.search(r"[^a-z0-9 .,()*/+-]", text):
        raise ValueError(f"it holds {stray[0]!r}. {SYNTAX_HELP}")
    if joined := re.search(r"(?<!\w)(\.?\d[\d.]*+(?:e[+-]?\d+)?+) ?([a-z]+)", text):
        raise ValueError(f"a sign is missing. To multiply, write {joined[1]} * {joined[2]}.")
    if text.count("(") != text.count(")"):
        raise ValueError("its brackets do not pair up.")
    if np.cumsum([(char == "(") - (char == ")") for char in text]).max() > MAX_DEPTH:
        raise _too_deep()
    try:
        return _to_tree(ast.parse(text, mode="eval").body, text, 0)
    except SyntaxError:
        raise ValueError(f"{quoted(text)} cannot be read as arithmetic. {SYNTAX_HELP}") from None


def _evaluate(tree: Tree, values: Mapping[str, Array]) -> Array:
    """NaN wherever any step has no finite value, so that 1 / (1 / 0) is not 0."""
    if not isinstance(tree, tuple):
        return values[tree] if isinstance(tree, str) else np.asarray(tree)
    name, operands = str(tree[0]), [_evaluate(branch, values) for branch in tree[1:]]
    with np.errstate(all="ignore"):
        result = UNARY[name](*operands) if name in UNARY else reduce(BINARY[name], operands)
    if name == "^":  # NumPy takes NaN ** 0 and 1 ** NaN for 1
        result = result + 0 * operands[0] + 0 * operands[1]
    return np.where(np.isfinite(result), result, np.nan)


def _symbols(tree: Tree) -> Iterator[str]:
    """The variables and the operations in a tree."""
    if isinstance(tree, tuple):
        for branch in tree:
            yield from _symbols(branch)
    elif isinstance(tree, str):
        yield tree


def _to_tree(node: ast.expr, text: str, depth: int) -> Tree:
    """Convert Python's syntax tree, refusing all but arithmetic, and folding constants."""
    if depth > MAX_DEPTH:
        raise _too_deep()

    def operation(name: str, *operands: ast.expr) -> Tree:
        tree = (name, *(_to_tree(operand, text, depth + 1) for operand in operands))
        if set(VARIABLES) & set(_symbols(tree)):
            return tree
        return number(float(_evaluate(tree, {})))

    def number(value: float) -> float:
        if not math.isfinite(value):
            raise ValueError(f"{piece} is too large, or has no value.")
        return value

    piece = quoted(ast.get_source_segment(text, node))
    match node:
        case ast.Constant(int() | float() as value):
            return number(float(str(value)))
        case ast.Name(name) if name in VARIABLES:
            return name
        case ast.UnaryOp(ast.UAdd(), operand):
            return _to_tree(operand, text, depth + 1)
        case ast.UnaryOp(ast.USub(), operand):
            return operation("minus", operand)
        case ast.BinOp(left, sign, right) if type(sign) in OPERATORS:
            return operation(OPERATORS[type(sign)], left, right)
        case ast.Call(ast.Name(name), operands, []) if name in FUNCTIONS:
            if not operands or (len(operands) == 1) != (name in UNARY):
                wanted = "one value" if name in UNARY else "two values or more"
                raise ValueError(f"{name} takes {wanted}, and {piece} has {len(operands)}.")
            return operation(name, *operands)
    raise ValueError(f"{piece} is not understood. {SYNTAX_HELP}")


def _too_deep() -> ValueError:
    return ValueError(f"it is nested more than {MAX_DEPTH} steps deep. Write it more simply.")

"""Whether the figures in a sentence are stated somewhere, or come out of a judge's arithmetic."""

import ast
import math
import operator
import re
from bisect import bisect_left, insort
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

_FIGURE = re.compile(r"\d{1,3}(?:[ \u00a0\u202f]\d{3}){1,6}(?:[.,]\d{1,12})?(?!\d)|\d{1,24}(?:[.,]\d{1,12}){0,8}")
# A table in thousands, a share as a percentage. A round figure would match too much, so only a finer one is scaled.
_SCALES = (1, 1e3, 1e6, 1e9, 1e-3, 1e-6, 1e-2)
_FEWEST_DIGITS_TO_SCALE = 3
# Worked figures are rounded at each step.
_ROUNDING = 0.005
_MAX_CALCULATION_CHARS = 1000
_OPERATIONS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}
_AS_PYTHON = str.maketrans({"×": "*", "x": "*", "÷": "/", "−": "-", "^": "**", "%": "/100"} | dict.fromkeys(",$€£", ""))


@dataclass(frozen=True, slots=True)
class Figure:
    """`readings` are its values, each with its last digit's worth. "1,250" has two, as countries differ."""

    written: str
    readings: tuple[tuple[float, float], ...]
    is_percentage: bool = False

    @property
    def scales(self) -> Iterable[float]:
        digits = re.sub(r"\D", "", self.written).strip("0")
        is_fine = len(digits) >= _FEWEST_DIGITS_TO_SCALE or not self.written.isdigit()
        return _SCALES if is_fine else (1, 1e-2) if self.is_percentage else (1,)


class Values:
    """Signs are left to the judge."""

    def __init__(self, text: str = "") -> None:
        self._sorted = sorted({value for figure in figures_in(text) for value, _ in figure.readings})

    def add(self, values: Iterable[float]) -> None:
        for value in values:
            insort(self._sorted, abs(value))

    def hold(self, figure: Figure, *, worked: bool = False) -> bool:
        for value, step in figure.readings:
            leeway = max(step, _ROUNDING * value) if worked and step < 1 else step / 2
            for scale in figure.scales:
                place = bisect_left(self._sorted, (value - leeway) * scale)
                if place < len(self._sorted) and self._sorted[place] <= (value + leeway) * scale:
                    return True
        return False


def figures_in(text: str) -> Iterator[Figure]:
    for found in _FIGURE.finditer(text):
        written, is_percentage = found[0], text[found.end() : found.end() + 2].lstrip().startswith("%")
        if readings := tuple(filter(None, (_read(written, *marks) for marks in (".,", ",.")))):
            yield Figure(written, readings, is_percentage)
        else:  # a date, a version or a list
            yield from (Figure(each, ((float(each), 1.0),)) for each in re.findall(r"\d+", written))


def work_out(calculation: str, known: Values) -> list[float]:
    """The result of each step. A sum that can't be read, or starts from no known value, gives none."""
    results: list[float] = []
    for line in re.split(r"[;\n]", calculation[:_MAX_CALCULATION_CHARS]):
        for side in line.split("="):
            steps: list[float] = []
            if results or any(map(known.hold, figures_in(side))):
                with suppress(ValueError, SyntaxError, ArithmeticError, RecursionError, MemoryError):
                    _evaluate(ast.parse(side.translate(_AS_PYTHON).strip(), mode="eval").body, steps)
                    results += filter(math.isfinite, steps)
    return results


def _read(written: str, point: str, comma: str) -> tuple[float, float] | None:
    whole, _, fraction = written.partition(point)
    is_grouped = re.fullmatch(rf"\d+|[1-9]\d{{0,2}}(?:[{comma}\s]\d{{2,3}})*[{comma}\s]\d{{3}}", whole)
    if not is_grouped or fraction == "000" or not (fraction.isdigit() or not fraction):
        return None
    return float(re.sub(r"\D", "", whole) + "." + fraction), 10.0 ** -len(fraction)


def _evaluate(node: ast.expr, steps: list[float]) -> float:
    match node:
        case ast.Constant(value=int(number) | float(number)):
            return float(number)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_evaluate(operand, steps)
        case ast.BinOp(left, operation, right) if type(operation) in _OPERATIONS:
            steps.append(_OPERATIONS[type(operation)](_evaluate(left, steps), _evaluate(right, steps)))
            return steps[-1]
    raise ValueError("it is not arithmetic")

"""Whether the figures in a sentence are stated somewhere, or come out of a judge's arithmetic."""

import ast
import math
import operator
import re
from bisect import bisect_left, insort
from collections.abc import Callable, Iterable
from contextlib import suppress

from demur.cases.values import Value, figures_in, values_in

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
_OPERANDS_APART = str.maketrans(dict.fromkeys("+-−*×x/÷^()", " ; "))
_AS_PYTHON = str.maketrans({"×": "*", "x": "*", "÷": "/", "−": "-", "^": "**", "%": "/100"} | dict.fromkeys(",$€£", ""))


class Values:
    """Loosely: signs and units are left to the judge, who may have worked with them."""

    def __init__(self, text: str = "") -> None:
        self._sorted = sorted(
            {size * scale for each in values_in(text) for size, _ in each.readings for scale in (1, each.scale)}
        )

    def add(self, values: Iterable[float]) -> None:
        for value in values:
            insort(self._sorted, abs(value))

    def hold(self, figure: Value, *, worked: bool = False) -> bool:
        for value, step in figure.readings:
            leeway = max(step, _ROUNDING * value) if worked and step < 1 else step / 2
            for scale in _scales_of(figure):
                place = bisect_left(self._sorted, (value - leeway) * scale)
                if place < len(self._sorted) and self._sorted[place] <= (value + leeway) * scale:
                    return True
        return False


# Counts, formulas and changes of unit need these, and no source states them.
_CONSTANTS = Values("; ".join(map(str, [*range(13), 24, 30, 32, 52, 60, 100, 360, 365, 1000, 1_000_000])))


def operands_in(text: str) -> Values:
    """With the factors that a percentage gives: 0.2, 1.2 and 0.8 for 20%."""
    operands = Values(text)
    rates = {size / 100 for each in figures_in(text) if "%" in each.beside for size, _ in each.readings}
    operands.add(factor for rate in rates for factor in (rate, 1 + rate, 1 - rate))
    return operands


def work_out(calculation: str, known: Values) -> list[float]:
    """The result of each step. A sum gives none if it can't be read, or if it has a number from nowhere."""
    results: list[float] = []
    worked = Values()

    def is_known(figure: Value) -> bool:
        return known.hold(figure) or worked.hold(figure, worked=True)

    for side in re.split(r"[;\n=]", calculation[:_MAX_CALCULATION_CHARS]):
        figures = list(figures_in(side.translate(_OPERANDS_APART)))
        if any(map(is_known, figures)) and all(is_known(each) or _CONSTANTS.hold(each) for each in figures):
            steps: list[float] = []
            with suppress(ValueError, SyntaxError, ArithmeticError, RecursionError, MemoryError):
                _evaluate(ast.parse(side.translate(_AS_PYTHON).strip(), mode="eval").body, steps)
                results += filter(math.isfinite, steps)
                worked.add(filter(math.isfinite, steps))
    return results


def _scales_of(figure: Value) -> Iterable[float]:
    digits = re.sub(r"\D", "", figure.written).strip("0")
    is_fine = len(digits) >= _FEWEST_DIGITS_TO_SCALE or not figure.written.isdigit()
    return _SCALES if is_fine else (1, 1e-2) if "%" in figure.beside else (1, figure.scale)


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

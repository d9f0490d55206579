"""Whether a text states a value."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from demur.cases.measures import Measure
from demur.cases.values import Sign, Value

# `altered`: its number is there, but only with another sign, currency or unit.
Standing = Literal["stated", "altered", "absent"]

# A table says once, in its head, that all is in thousands.
_UNWRITTEN_SCALES = (1.0, 1e3, 1e6, 1e9)
_CONVERSION_ERROR = 0.01


class _Kind(NamedTuple):
    """All that tells values of one size apart."""

    scale: float
    sign: Sign
    measures: frozenset[Measure]


class StatedValues:
    """`currencies` are those that the text names anywhere. A record often has its currency in a field of its own."""

    def __init__(self, values: Iterable[Value], currencies: frozenset[Measure] = frozenset()) -> None:
        self._currencies = currencies
        self._by_size: dict[float, set[_Kind]] = defaultdict(set)
        converted: dict[str, set[float]] = defaultdict(set)
        for value in values:
            for size, _ in value.readings:
                self._by_size[size * value.scale].add(_Kind(value.scale, value.sign, value.measures))
            for dimension, size, _ in _in_base_units(value):
                converted[dimension].add(size)
        self._sizes = sorted(self._by_size)
        self._converted = {dimension: sorted(sizes) for dimension, sizes in converted.items()}

    def standing(self, value: Value) -> Standing:
        alike = list(self._of_its_size(value))
        if any(not self._differ(value, each) for each in alike) or self._holds_converted(value):
            return "stated"
        return "altered" if alike else "absent"

    def _of_its_size(self, value: Value) -> Iterator[_Kind]:
        for size, step in value.readings:
            # A whole number is exact. One with decimals or a scale may have been rounded.
            leeway = step / 2 if step != 1 or value.scale > 1 else 0.0
            for unwritten in (each for each in _UNWRITTEN_SCALES if each <= value.scale):
                scale = value.scale / unwritten
                margin = leeway if unwritten == 1 or step < 1 else 0.0
                for found in _between(self._sizes, (size - margin) * scale, (size + margin) * scale):
                    yield from (each for each in self._by_size[found] if unwritten == 1 or each.scale == 1)

    def _differ(self, said: Value, stated: _Kind) -> bool:
        if {said.sign, stated.sign} == {"plus", "minus"}:
            return True
        measures = stated.measures or self._currencies
        are_comparable = {each.dimension for each in said.measures} & {each.dimension for each in measures}
        return bool(are_comparable) and not said.measures & measures

    def _holds_converted(self, value: Value) -> bool:
        return any(
            _between(self._converted.get(dimension, []), size - leeway, size + leeway)
            for dimension, size, leeway in _in_base_units(value)
        )


def _in_base_units(value: Value) -> Iterator[tuple[str, float, float]]:
    for measure in value.measures:
        for size, step in value.readings if measure.size else ():
            factor = value.scale * (measure.size or 0.0)
            yield measure.dimension, size * factor, min(step / 2, _CONVERSION_ERROR * size) * factor


def _between(sizes: list[float], low: float, high: float) -> list[float]:
    slack = 4 * math.ulp(high)
    return sizes[bisect_left(sizes, low - slack) : bisect_right(sizes, high + slack)]

"""What the sign or word beside a number may mean: a currency or a unit. Their names come from the Unicode CLDR."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from babel.numbers import get_currency_name, get_currency_symbol
from babel.units import format_unit

CURRENCY_CODES = frozenset(
    """AED ARS AUD BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JPY KES KRW MXN MYR NGN NOK NZD
    PHP PKR PLN RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR""".split()  # noqa: SIM905
)
# By the CLDR's names, each with its size. A month has none that is exact, so it is equal to nothing but itself.
_UNITS: dict[str, dict[str, float | None]] = {
    "mass": {
        "microgram": 1e-6,
        "milligram": 1e-3,
        "gram": 1,
        "kilogram": 1e3,
        "tonne": 1e6,
        "ounce": 28.3495,
        "pound": 453.592,
    },
    "length": {
        "millimeter": 1e-3,
        "centimeter": 0.01,
        "meter": 1,
        "kilometer": 1e3,
        "inch": 0.0254,
        "foot": 0.3048,
        "yard": 0.9144,
        "mile": 1609.34,
    },
    "volume": {"milliliter": 1e-3, "liter": 1, "gallon": None},
    "duration": {
        "millisecond": 1e-3,
        "second": 1,
        "minute": 60,
        "hour": 3600,
        "day": 86400,
        "week": 604800,
        "month": None,
        "year": None,
    },
    "digital": {"kilobyte": 1e3, "megabyte": 1e6, "gigabyte": 1e9, "terabyte": 1e12},
    "power": {"watt": 1, "kilowatt": 1e3, "megawatt": 1e6, "gigawatt": 1e9},
    "temperature": {"celsius": None, "fahrenheit": None},
}
# Where a currency's name has its noun: "Danish kroner", but "coronas danesas".
_NOUN_AT = dict.fromkeys(("en", "en_GB", "de", "nl", "hi"), -1) | dict.fromkeys(("es", "fr", "it", "pt"), 0)
_ORDINARY_WORDS = {"a", "an", "in", "to", "go", "second", "won", "real"}


@dataclass(frozen=True, slots=True)
class Measure:
    """Measures of one `dimension` can be taken for each other. Those with a `size` can be converted."""

    dimension: str
    name: str
    size: float | None = None


MORNING, AFTERNOON = Measure("clock", "am"), Measure("clock", "pm")


def measures_named(word: str) -> frozenset[Measure]:
    """Often several, as for "$" or "pounds"."""
    return _by_name().get(word.casefold(), frozenset())


def currencies_in(text: str) -> frozenset[Measure]:
    """Those that it names by a sign or a code, wherever they stand."""
    names = {*re.findall(r"[$€£¥₹₩₪₫₱]", text), *CURRENCY_CODES.intersection(re.findall(r"\b[A-Z]{3}\b", text))}
    return frozenset[Measure]().union(*map(measures_named, names))


@cache
def _by_name() -> dict[str, frozenset[Measure]]:
    named: dict[str, set[Measure]] = defaultdict(set)
    for name, measure in (*_currencies(), *_units()):
        named[name.casefold().removesuffix(".")].add(measure)
    named["$"] |= named["dollar"] | named["peso"]
    named["¥"] |= named["yuan"]
    named["lbs"] = named["lb"]
    return {name: frozenset(measures) for name, measures in named.items() if name not in _ORDINARY_WORDS}


def _currencies() -> Iterator[tuple[str, Measure]]:
    for code in CURRENCY_CODES:
        names = [code, get_currency_symbol(code, "en")]
        for locale, noun in _NOUN_AT.items():
            names += (re.split(r"[\s-]", get_currency_name(code, count, locale))[noun] for count in (1, 2))
        yield from ((name, Measure("currency", code)) for name in names)


def _units() -> Iterator[tuple[str, Measure]]:
    for dimension, sizes in _UNITS.items():
        for unit, size in sizes.items():
            for locale in _NOUN_AT:
                for count, length in ((1, "long"), (2, "long"), (2, "short")):
                    written = format_unit(count, f"{dimension}-{unit}", length, locale=locale)  # type: ignore[arg-type]
                    yield written.removeprefix(str(count)).split()[-1], Measure(dimension, unit, size)

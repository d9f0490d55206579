"""A checker can't tell that "1.250,00 EUR" is "€1250.0". So the evidence is given the claim's spelling of a value."""

import re
from collections.abc import Sequence

from demur.cases.measures import Measure, currencies_in
from demur.cases.values import Value, figures_in

_CURRENCY_FIELD = re.compile(r"currency(?: code)?: ", re.IGNORECASE)


def respelled(premise: str, said: Sequence[Value]) -> str:
    in_digits = [each for each in said if not each.is_in_words]
    currencies = currencies_in(premise) if _CURRENCY_FIELD.search(premise) else frozenset()
    for value in figures_in(premise) if in_digits else ():
        if spellings := next(filter(None, (_spellings(value, each, currencies) for each in in_digits)), None):
            old, new = spellings
            premise = re.sub(rf"(?<![\d.,]){re.escape(old)}(?!\d|[.,]\d)", new.replace("\\", ""), premise)
    return premise


def _spellings(stated: Value, said: Value, currencies: frozenset[Measure]) -> tuple[str, str] | None:
    """How each is written, if they are the same value and the difference may matter. `currencies` are its record's."""
    if said.readings[0][0] not in (size for size, _ in stated.readings):
        return None
    if stated.half_of_day and stated.written[-1].isdigit():
        return (stated.written, said.written) if stated.half_of_day == said.half_of_day else None
    are_one_sum = stated.measures & said.measures and (stated.scale, stated.sign) == (said.scale, said.sign)
    if are_one_sum and stated.with_its_currency and said.with_its_currency:
        return stated.with_its_currency, said.with_its_currency
    if not stated.measures and currencies & said.measures and (stated.scale, stated.sign) == (said.scale, said.sign):
        return stated.written, said.with_its_currency
    are_numbers = all(":" not in each.written and each.written[-1].isdigit() for each in (stated, said))
    return (stated.written, said.written) if are_numbers and not stated.written.isdigit() else None

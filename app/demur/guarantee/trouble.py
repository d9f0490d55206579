"""How often accepted answers have been wrong of late, and since when."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime

from demur.core.oversight import Errors
from demur.ledger.audits import Audit

LATEST = 200


def latest_errors(accepted: Sequence[Audit]) -> Errors | None:
    return _errors(_with_an_outcome(accepted)[-LATEST:])


def errors_since_they_rose(accepted: Sequence[Audit], max_error: float) -> Errors | None:
    """A long good run hides a bad week in the overall share. This is the last stretch that the limit explains worst."""
    audits = _with_an_outcome(accepted)
    start, strongest, wrong = 0, 0.0, 0
    for count, audit in enumerate(reversed(audits), 1):
        wrong += bool(audit.wrong)
        if wrong > max_error * count and (evidence := _log_ratio(wrong, count, max_error)) > strongest:
            start, strongest = len(audits) - count, evidence
    return _errors(audits[start:])


def in_words(errors: Errors) -> str:
    return (
        f"Since {errors.since:%Y-%m-%d %H:%M} UTC, {errors.wrong:,} of {errors.judged:,} accepted answers that were "
        f"audited are wrong ({errors.share:.0%})."
    )


def what_demur_does(*, defers_everything: bool) -> str:
    if defers_everything:
        return "Demur now defers every answer to a person."
    return "Demur goes on accepting answers as before, with no promise."


def _log_ratio(wrong: int, count: int, rate: float) -> float:
    outcomes = (wrong, rate), (count - wrong, 1 - rate)
    return sum(seen * math.log(seen / (count * chance)) for seen, chance in outcomes if seen)


def _with_an_outcome(audits: Sequence[Audit]) -> list[Audit]:
    return [each for each in audits if each.wrong is not None]


def _errors(audits: Sequence[Audit]) -> Errors | None:
    if not audits:
        return None
    since = datetime.fromtimestamp(audits[0].created_at, UTC)
    return Errors(since=since, judged=len(audits), wrong=sum(bool(each.wrong) for each in audits))

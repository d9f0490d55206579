"""A stamp says what was behind some signals: the models, their prompts and the form of the request.

A policy holds only for signals like those that it was fitted on, so it keeps their stamp, and is checked against it.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping

from demur.core.evidence import SignalSet
from demur.core.forms import Form

Stamp = Mapping[str, str]

FORM = "form"
RETRIES = "retries"
PARSING = "parsing"
# Raise this when cases, the rules or the backing of a judge's verdicts change.
PARSING_VERSION = "0.2"


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def form_in(stamp: Stamp | None) -> Form | None:
    return Form.parse(stamp[FORM]) if stamp and FORM in stamp else None


def with_parsing(stamp: Stamp, forms: Iterable[str] = ()) -> Stamp:
    """A stamp of release 0.1 does not say how its cases were parsed. Only exam questions are parsed as they were."""
    written = [*forms, stamp[FORM]] if FORM in stamp else forms
    are_unchanged = all(Form.parse(each).is_exam and "passages" not in each for each in written)
    return stamp if are_unchanged else {PARSING: "0.1", **stamp}


def setup_of(stamp: Stamp) -> str:
    """The same for all requests that the same models and prompts serve."""
    return fingerprint({key: value for key, value in stamp.items() if key != FORM})


def part_behind(stamp: Stamp, signals: SignalSet, *, only_exams: bool) -> dict[str, str]:
    """The entries that bear on these signals: the main model's, and those that begin with a signal's name."""
    keys = ["model", "server", "prompt"]
    subjects = [f"{name.kind} {name.source}".strip() for name in signals]
    for name, subject in zip(signals, subjects, strict=True):
        keys += [subject, f"{subject} server", f"{subject} prompt", f"{name.kind} prompt", f"{subject} settings"]
    if not only_exams:
        keys += [PARSING, "grounded", RETRIES, *(f"{subject} as judge" for subject in subjects)]
    return {key: stamp[key] for key in keys if key in stamp}


def differences(old: Stamp, new: Stamp) -> list[str]:
    """The entries that both stamps have, but with other values."""
    return [f"{key} was {old[key]!r} and is now {new[key]!r}" for key in old if new.get(key, old[key]) != old[key]]

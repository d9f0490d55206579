"""A stamp says what was behind some signals: the models, their prompts and the form of the request.

A policy holds only for signals like those that it was fitted on, so it keeps their stamp, and is checked against it.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence

from demur.core.evidence import SignalSet
from demur.core.task import Task

Stamp = Mapping[str, str]

FORM = "form"
# Where the answer and its confidence came from: both from the main model, the answer from the caller, or both.
SOURCES = GENERATED, FOLLOWED_UP, STATED = ("generated", "followed_up", "stated")
KINDS = ("options", "classes", "free_text")
CONTEXT = "context"


def form_of(task: Task, *, answer_given: bool, confidence_given: bool) -> str:
    """Requests of one form are scored alike, so a guarantee is for the forms that it was certified on."""
    source = STATED if confidence_given else FOLLOWED_UP if answer_given else GENERATED
    kind = "options" if task.lettered else "classes" if task.options else "free_text"
    return ", ".join([source, kind, *suffixes_of(task)])


def suffixes_of(task: Task) -> tuple[str, ...]:
    """What a task has beyond a question and its options. Anything to check an answer against is a context."""
    has_context = bool(task.all_passages) and "passages" not in task.traits
    return (*task.traits, CONTEXT) if has_context else task.traits


def with_suffixes(form: str, suffixes: Sequence[str]) -> str:
    """A stored form as it is spelt now. Release 0.1 did not mark a context."""
    return f"{form}, {CONTEXT}" if CONTEXT in suffixes and CONTEXT not in form.split(", ") else form


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def setup_of(stamp: Stamp) -> str:
    """The same for all requests that the same models and prompts serve."""
    return fingerprint({key: value for key, value in stamp.items() if key != FORM})


def part_behind(stamp: Stamp, signals: SignalSet) -> dict[str, str]:
    """The entries that bear on these signals: the main model's, and those that begin with a signal's name."""
    keys = ["model", "server", "prompt"]
    for name in signals:
        subject = f"{name.kind} {name.source}".strip()
        keys += [subject, f"{subject} server", f"{subject} prompt", f"{name.kind} prompt"]
    return {key: stamp[key] for key in keys if key in stamp}


def differences(old: Stamp, new: Stamp) -> list[str]:
    """The entries that both stamps have, but with other values."""
    return [f"{key} was {old[key]!r} and is now {new[key]!r}" for key in old if new.get(key, old[key]) != old[key]]

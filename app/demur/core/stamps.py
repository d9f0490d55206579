"""A stamp says what was behind some signals: the models, their prompts and the form of the request."""

import hashlib
import json
from collections.abc import Mapping
from functools import cache

from demur.core.evidence import Evidence, Wants
from demur.core.task import Task
from demur.reading.tasks import read_task
from demur.signals import prompts

Stamp = Mapping[str, str]

FORM = "form"
SOURCES = GENERATED, FOLLOWED_UP, STATED = ("generated", "followed_up", "stated")
KINDS = ("options", "classes", "free_text")

_PROBES = (
    read_task("?", ["a", "b"], "c"),
    read_task("?", list(map(str, range(27))), "c"),
    read_task("?", [], "c"),
)


def form_of(question: Task, given: Evidence) -> str:
    """`given` is what the caller sent."""
    answer = STATED if given.stated_confidence is not None else FOLLOWED_UP if given.answer else GENERATED
    return f"{answer}, {'options' if question.lettered else 'classes' if question.options else 'free_text'}"


@cache
def main_prompts(instructions: str | None, style: prompts.Style) -> str:
    """A fingerprint of what the prompts really say, so that no change to them can go unnoticed."""
    texts = [prompts.answer_prompt(each, instructions, style).text for each in _PROBES]
    texts += (prompts.follow_up_prompt(each, "A", instructions, style).text for each in _PROBES)
    return fingerprint([*texts, prompts.opinion_prompt(_PROBES[-1], "A", instructions, style).text, style.scale])


@cache
def surrogate_prompts(instructions: str | None) -> str:
    texts = [prompts.judgement_prompt(each, "A", instructions).text for each in (*_PROBES[1:], read_task("?", []))]
    return fingerprint([prompts.choice_prompt(_PROBES[0], instructions).text, *texts])


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def part_behind(stamp: Stamp, signals: Wants) -> dict[str, str]:
    """The entries that bear on these signals."""
    keys = ["model", "prompt", *(f"surrogate {name}" for name in signals.surrogates)]
    keys += ["surrogate prompt"] * bool(signals.surrogates)
    keys += (f"opinion {name}{part}" for name in signals.opinions for part in ("", " prompt"))
    return {key: stamp[key] for key in keys if key in stamp}


def differences(old: Stamp, new: Stamp) -> list[str]:
    """The entries that both stamps have, but with other values."""
    return [f"{key} was {old[key]!r} and is now {new[key]!r}" for key in old if new.get(key, old[key]) != old[key]]

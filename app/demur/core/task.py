"""A question and its options."""

import hashlib
import json
import re
import string
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from demur.core.errors import InputError

LETTERS = string.ascii_uppercase
MAX_OPTIONS = 200

_OPTION_LINE = re.compile(
    r"\s*(?:[-*•] )?(?P<open>[(\[]?)(?P<letter>[A-Za-z])(?P<close>[)\]]|[.:](?=\s))\s*(?P<text>\S.*)"
)


@dataclass(frozen=True, slots=True)
class Question:
    """`options` maps each label to its text. A label is a letter or, past 26 options, the text itself."""

    text: str
    options: Mapping[str, str] = field(default_factory=dict)
    context: str | None = None

    @classmethod
    def build(
        cls, text: str, choices: Sequence[str] | Mapping[str, str] | None = None, context: str | None = None
    ) -> "Question":
        """Without `choices`, lettered lines in the text are the options. Empty `choices` mean free text."""
        stem, written = _split_written_options(text)
        options = written if choices is None else _label(choices)
        return cls((stem if options == written else text).strip(), options, (context or "").strip() or None)

    @property
    def id(self) -> str:
        """The same for a repeated question. Stored records depend on it, so it must never change."""
        return hashlib.sha256(json.dumps([self.text, dict(self.options), self.context]).encode()).hexdigest()[:24]

    @property
    def lettered(self) -> bool:
        return bool(self.options) and all(len(label) == 1 and label in LETTERS for label in self.options)

    @property
    def has_twins(self) -> bool:
        return len({tuple(text.split()) for text in self.options.values()}) < len(self.options)

    def text_of(self, answer: str) -> str:
        return self.options.get(answer, answer)

    def same_answer(self, one: str, other: str) -> bool:
        """Options that repeat a text are one answer. Their case counts: Co is not CO."""
        if self.options:
            return self.text_of(one).split() == self.text_of(other).split()
        return _bare(one) == _bare(other)

    def pool(self, probabilities: Mapping[str, float], answer: str) -> dict[str, float]:
        """Gather the probability of a repeated option on one letter: the answer's, or else the first."""
        pooled = dict.fromkeys(probabilities, 0.0)
        for label, probability in probabilities.items():
            keeper = next(each for each in (answer, *probabilities) if self.same_answer(each, label))
            pooled[keeper] = min(1.0, pooled[keeper] + probability)
        return pooled


def _bare(free_text: str) -> list[str]:
    return unicodedata.normalize("NFC", free_text).casefold().strip().strip("\"'“”").rstrip(".!").split()


def _label(choices: Sequence[str] | Mapping[str, str]) -> dict[str, str]:
    if len(choices) == 1 or len(choices) > MAX_OPTIONS:
        raise InputError("choices", f"give 2 to {MAX_OPTIONS} options, or none for free text; got {len(choices)}")
    for key, text in choices.items() if isinstance(choices, Mapping) else enumerate(choices):
        if not text.strip():
            raise InputError(f"choices.{key}", "this option is blank: give it a text or remove it")
    if isinstance(choices, Mapping):
        options = {key.strip().upper(): text.strip() for key, text in choices.items()}
        if len(options) < len(choices) or not options.keys() <= set(LETTERS):
            raise InputError("choices", "the keys must be distinct letters from A to Z; or send a list")
        return dict(sorted(options.items()))
    texts = [text.strip() for text in choices]
    return dict(zip(LETTERS if len(texts) <= len(LETTERS) else texts, texts, strict=False))


def _split_written_options(text: str) -> tuple[str, dict[str, str]]:
    """Take out the last run of option lines that starts at A and keeps to one style."""
    lines = text.splitlines()
    runs: list[dict[int, re.Match[str]]] = []
    previous = None
    for number, line in enumerate(lines):
        if not (match := _OPTION_LINE.fullmatch(line)):
            continue
        if match["letter"] in "Aa":
            runs.append({})
        elif not (previous and _follows(match, previous)):
            continue
        runs[-1][number] = previous = match
    run = next((run for run in reversed(runs) if len(run) > 1), None)
    if run is None:
        return text, {}
    starts = list(run)
    options = {
        run[start]["letter"].upper(): "\n".join([run[start]["text"], *lines[start + 1 : end]]).strip()
        for start, end in zip(starts, [*starts[1:], 0], strict=True)
    }
    after = [line for line in lines[starts[-1] + 1 :] if line.strip().lower() != "answer:"]
    return "\n".join([*lines[: starts[0]], *after]), options


def _follows(line: re.Match[str], previous: re.Match[str]) -> bool:
    """One letter may be skipped, as when an option has been struck out."""
    same_style = line.group("open", "close") == previous.group("open", "close")
    return same_style and ord(line["letter"]) - ord(previous["letter"]) in (1, 2)

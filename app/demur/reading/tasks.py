"""Read a task out of what a caller sent."""

import re
from collections.abc import Mapping, Sequence

from demur.core.errors import InputError
from demur.core.task import LETTERS, MAX_OPTIONS, Task

_OPTION_LINE = re.compile(
    r"\s*(?:[-*•] )?(?P<open>[(\[]?)(?P<letter>[A-Za-z])(?P<close>[)\]]|[.:](?=\s))\s*(?P<text>\S.*)"
)


def read_task(
    question: str, choices: Sequence[str] | Mapping[str, str] | None = None, context: str | None = None
) -> Task:
    """Without `choices`, lettered lines in the question are the options. Empty `choices` mean free text."""
    stem, written = _split_written_options(question)
    options = written if choices is None else label_options(choices)
    return Task.single((stem if options == written else question).strip(), options, context)


def label_options(choices: Sequence[str] | Mapping[str, str]) -> dict[str, str]:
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

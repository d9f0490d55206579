"""Read the options of a question."""

from collections.abc import Mapping, Sequence

from demur.cases.written_options import WrittenOptions, find_written_options
from demur.core.errors import InputError
from demur.core.task import LETTERS, MAX_OPTIONS, Task
from demur.replies.english import finder
from demur.replies.text import tries_to_choose

_ASKS_FOR_A_CHOICE = finder("asking_for_a_choice")


def read_task(
    question: str,
    choices: Sequence[str] | Mapping[str, str] | None = None,
    context: str | None = None,
    answer: str | None = None,
) -> Task:
    """Without `choices`, lettered lines in the question may be the options. Empty `choices` mean free text.

    Give any `answer` that is known: lines that it takes for a plan or a dialogue are no options.
    """
    written = find_written_options(question)
    if choices is not None:
        options = label_options(choices)
    else:
        options = written.options if _are_options(written, answer) else {}
    return Task.single(written.stem if options and options == written.options else question, options, context)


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
    if len(texts) <= len(LETTERS):
        return dict(zip(LETTERS, texts, strict=False))
    if len({tuple(text.split()) for text in texts}) == 1:
        raise InputError("choices", f"all {len(texts)} options have the same text: give at least two that differ")
    return {text: text for text in texts}


def _are_options(written: WrittenOptions, answer: str | None) -> bool:
    if not written.options:
        return False
    if answer:
        return tries_to_choose(answer, Task.single(written.stem, written.options), in_passing=not written.like_speech)
    return not written.like_speech or _ASKS_FOR_A_CHOICE.search(written.stem) is not None

"""Read the answer and the confidence in a reply. What is not clearly stated is None, never a guess.

A reply goes through four steps:

1. `wrappers` takes off thinking and control tokens.
2. `frames` turns JSON, tags, Markdown and the marks of other languages into lines with English labels.
3. `choosing` or `free_text`, and `confidences`, find each place that gives an answer or a confidence.
4. `candidates` settles which of them is the reply's last word.

In a follow-up, `stance` then says whether the prose lets the confidence stand.
"""

import re
from dataclasses import dataclass

from demur.core.errors import InputError
from demur.core.evidence import Statement
from demur.core.task import Task
from demur.replies.candidates import Candidate, Weight, last_word
from demur.replies.choosing import find_options
from demur.replies.cleaning import plain
from demur.replies.confidences import Scale, find_confidences, lone_confidence
from demur.replies.frames import labelled_lines
from demur.replies.free_text import find_free_text
from demur.replies.options import OptionReader
from demur.replies.sentences import RETRACTION, TooMuchToReadError
from demur.replies.speech import Speech, without_label
from demur.replies.stance import Proposal, Stance
from demur.replies.wrappers import spoken_part

# Reading takes time in the event loop, and no answer needs more. Thinking does not count.
MAX_REPLY_CHARS = 32_768
_MAX_LISTED_CHARS = 60

CALLED_WRONG = "the model called the answer wrong"

_RUN_ON = re.compile(r"^(?:(?:next )?question(?: \d+)?|q\d*|user|human) ?:", re.I | re.M)
_ONLY_LETTERS = re.compile(r"\W*[A-Za-z](?:(?:\W++(?:and |or )?|[^\x00-\x7f])[A-Z]){0,25}\W*|A?B?C?D?E?(?<=..)")
_PROBABILITY = r"(?P<number>[01]?\.\d{1,6}|\d{1,3}%)"
_ONLY_A_CONFIDENCE = re.compile(r"Confidence: (\d{1,3}(?:\.\d{1,4})?%?)")
_OPENING_NUMBER = re.compile(rf"{_PROBABILITY}\n")
_CLOSING_NUMBER = re.compile(rf"(?P<answer>.{{1,200}}?),?(?:\n+| \(| ){_PROBABILITY}\)?")


@dataclass(frozen=True, slots=True)
class FollowUp:
    """The reply about a caller's answer: a confidence in it, an objection to it, or neither."""

    confidence: float | None = None
    objection: str | None = None
    understood: bool = True  # False where a confidence was dropped, as the prose around it may be an objection


def read_statement(reply: str, task: Task, scale: Scale = "unit") -> Statement:
    """Read a model's own answer and confidence. A confidence without an answer is about nothing."""
    return _read_statement(reply, OptionReader(task), scale)


def read_follow_up(reply: str, task: Task, proposed: str, scale: Scale = "unit") -> FollowUp:
    """Read a model's confidence in `proposed`, without crediting it with a number meant for another answer."""
    # Most replies are just what the prompt asked for, and need none of the work below.
    as_asked = _ONLY_A_CONFIDENCE.fullmatch(reply)
    if as_asked and (stated := lone_confidence(as_asked[1], scale)) is not None:
        return FollowUp(stated)
    options = OptionReader(task)
    try:
        parsed = _ParsedReply(reply, options, scale, proposed)
        if (lone := lone_confidence(parsed.speech.text, scale)) is not None:
            return FollowUp(None if options.exactly(parsed.speech.text) else lone)
        stance = parsed.stance(Proposal(proposed, task, options))
    except TooMuchToReadError:
        return FollowUp()
    candidate, confidence = parsed.answer, parsed.confidence()
    if candidate and candidate.value is not None and not task.same_answer(candidate.value, proposed):
        other = f"({candidate.value})" if task.lettered else "something else"
        return FollowUp(objection=f"the model answered {other}")
    # A low number fits the question that was asked, whatever the prose says. A high one may be for an objection.
    if confidence is None or confidence >= 0.5:
        if stance is Stance.AGAINST:
            return FollowUp(objection=CALLED_WRONG)
        if stance is Stance.NOT_UNDERSTOOD and confidence is not None:
            return FollowUp(understood=False)
    if candidate and candidate.value is None and candidate.weight > Weight.MENTION:
        return FollowUp()
    return FollowUp(confidence)


def read_callers_answer(answer: str, task: Task, field: str = "answer") -> str:
    """The label of the option that a caller means by a letter, a text or a whole reply. Free text is kept."""
    if not task.options:
        return answer
    options = OptionReader(task)
    found = options.exactly(answer)
    if len(found) == 1:
        return found[0]
    if not found and (label := _read_statement(answer, options, "unit").answer) is not None:
        return label
    listed, fix = [_shortened(text) for text in task.options.values()], "its text"
    if task.lettered:
        listed = [f"({label}) {text}" for label, text in zip(task.options, listed, strict=True)]
        fix = 'its letter in brackets, as in "(A)", or its text'
    raise InputError(
        field,
        f"it matches {'several options' if found else 'no single option'}. Name one by {fix}. "
        f"The options are: {'; '.join(listed)}",
    )


def read_unmatched(reply: str) -> str | None:
    """What a reply answers, in its own words, where that is none of the options."""
    return read_statement(reply, Task.single("")).answer


def tries_to_choose(answer: str, task: Task, *, in_passing: bool) -> bool:
    """Whether an answer is meant to be one of the options, even if it names several or one that isn't there.

    With `in_passing`, it is enough that a sentence ends on an option.
    """
    options = OptionReader(task)
    if options.exactly(answer):
        return True
    try:
        parsed = _ParsedReply(answer, options, "unit")
    except TooMuchToReadError:
        return False
    chosen = parsed.answer
    if chosen and chosen.value is not None and (in_passing or chosen.weight > Weight.MENTION):
        return True
    opening = without_label(parsed.speech.phrase(0))
    return bool(_ONLY_LETTERS.fullmatch(opening)) or (in_passing and len(options.leading(opening)) > 1)


def _read_statement(reply: str, options: OptionReader, scale: Scale) -> Statement:
    try:
        parsed = _ParsedReply(reply, options, scale)
    except TooMuchToReadError:
        return Statement(None, None)
    if parsed.answer is None or parsed.answer.value is None:
        return Statement(None, None)
    return Statement(parsed.answer.value, parsed.confidence())


def _shortened(text: str) -> str:
    return text if len(text) <= _MAX_LISTED_CHARS else f"{text[: _MAX_LISTED_CHARS - 1].rstrip()}…"


def _short_enough(text: str) -> str:
    if len(text) > MAX_REPLY_CHARS:
        raise TooMuchToReadError
    return text


class _ParsedReply:
    """One reply, cut where it runs on, with the answer that it settles on."""

    def __init__(self, reply: str, options: OptionReader, scale: Scale, proposed: str | None = None) -> None:
        self._options = options
        self._scale = scale
        self._proposed = proposed
        text, self._asides = labelled_lines(_short_enough(spoken_part(reply)), options)
        self._take(self._label_bare_number(_short_enough(text)))
        said = [candidate.start for candidate in self._candidates if candidate.value]
        said += [candidate.start for candidate in self.speech.confidences]
        if said and (run_on := _RUN_ON.search(self.speech.text, min(said) + 1)):
            self._take(self.speech.text[: run_on.start()])
        self.answer = answer = last_word(self._candidates, self.speech.masked)
        if answer and RETRACTION.search(self.speech.masked, answer.end or 1):
            self.answer = Candidate(answer.start, answer.end, answer.weight, None)  # taken back, and not replaced

    def confidence(self) -> float | None:
        """The confidence in the final answer. One that was given for an abandoned answer does not carry over."""
        candidates = self.speech.confidences
        if (answer := self.answer) is not None and (answer.value is not None or answer.weight > Weight.MENTION):
            earlier = [each for each in self._candidates if each.start < answer.start and each.weight > Weight.MENTION]
            after = [candidate for candidate in candidates if candidate.start >= answer.start]
            labelled = any(candidate.weight == Weight.LABEL for candidate in candidates)
            if any(each.value != answer.value for each in earlier) or (after and not labelled):
                candidates = after
            else:
                # On the lines above the answer, anything short of a label belongs to the working.
                line_start = self.speech.text.rfind("\n", 0, answer.start)
                candidates = [
                    candidate
                    for candidate in candidates
                    if candidate.weight == Weight.LABEL or candidate.start > line_start
                ]
        candidate = last_word(candidates, self.speech.masked)
        return candidate.value if candidate else None

    def stance(self, proposal: Proposal) -> Stance:
        """Of all that the reply says besides its confidences."""
        prose = self.speech.text
        for confidence in reversed(self.speech.confidences):
            if confidence.value is not None:
                prose = f"{prose[: confidence.start]} {prose[confidence.end :]}"
        prose = _short_enough(plain(f"{prose}\n{self._asides}"))
        return proposal.stance_of(prose, self._mask(prose))

    def _take(self, text: str) -> None:
        masked = self._mask(text)
        self.speech = Speech(text, masked, find_confidences(masked, self._scale))
        if self._options.texts:
            self._candidates = find_options(self.speech, self._options, self._proposed)
        else:
            self._candidates = find_free_text(self.speech, self._proposed)

    def _mask(self, text: str) -> str:
        for quoted in self._options.texts.values() or [plain(self._proposed or "")]:
            if " " in quoted:
                text = text.replace(quoted, "…" * len(quoted))
        return text

    def _label_bare_number(self, text: str) -> str:
        """Label the number in "C (0.9)", or the one that opens a follow-up, unless it could be an answer."""
        texts = self._options.texts
        if self._proposed is not None and (bare := _OPENING_NUMBER.match(text)):
            answer, labelled = texts.get(self._proposed, self._proposed), f"Confidence: {text}"
        elif (bare := _CLOSING_NUMBER.fullmatch(text)) and (
            found := self._options.wholly(without_label(bare["answer"]))
        ):
            answer, labelled = texts[found[0]], f"{bare['answer']}\nConfidence: {bare['number']}"
        else:
            return text
        could_be_answer = re.search(r"\d", answer) or self._options.exactly(bare["number"])
        return text if could_be_answer or self._options.wholly(without_label(text)) else labelled

"""Read the answer and the confidence in a reply. What is not clearly stated is None, never a guess."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from demur.errors import InputError
from demur.evidence import Statement
from demur.question import Question
from demur.signals.claims import Claim, Weight, last_word
from demur.signals.cleaning import final_words, plain
from demur.signals.confidences import Scale, find_confidences, lone_confidence
from demur.signals.options import OptionReader

# Reading takes time in the event loop, and no answer needs more. Thinking does not count.
MAX_REPLY_CHARS = 32_768
_MAX_CLAIMS = 50

_NOT_THEIRS = r"(?<!proposed )(?<!given )(?<!your )(?<!wrong )(?<!incorrect )"
_LABEL = re.compile(
    rf"{_NOT_THEIRS}(?:\banswer|(?:^|(?<=my )|(?<=final )|(?<=correct ))(?:choice|option))"
    r"[\"']? ?(?:[:=]|[-–—] |(?<=^answer)$)",
    re.I | re.M,
)
_BOXED = re.compile(r"\\boxed\{((?:[^{}\n]|\{[^{}\n]{0,200}\}){1,200})\}")
_SENTENCE = re.compile(
    rf"{_NOT_THEIRS}\b(?:answer|(?:correct|right|best|my) (?:choice|option|one))"
    r"(?: here| to this question)? (?:is|would be|must be|should be)"
    r"(?: (?:actually|clearly|therefore|probably|most likely|likely))?:?"
    r"|\bI(?:'d|'ll| would| will)? (?:choose|pick|select|go with|say)\b:?"
    r"|\b(?:actually|wait),? it(?:'s| is)\b",
    re.I,
)
_ENDORSED = re.compile(
    r"(?:\b(?i:option|choice) |\(|^|(?<=[.,;] )|(?<=\bso ))(?P<letter>[A-Z])\)? is (?:the )?(?:correct|right|best)\b",
    re.M,
)
_MENTIONED_LETTER = re.compile(r"(?<!\w)\((?P<letter>[A-Z])\)|\b[Oo]ption [A-Z]\b")
_MENTIONED_TEXT = re.compile(r"(?:\b(?:is|are|was|were|be|as|it's)|:) (?:the |an? )?(?=(?P<text>.{1,300}$))")
_SENTENCE_SPAN = re.compile(r"(?:[^\n.!?]|[.!?](?=\S))+[.!?]?")
_DOUBT = re.compile(
    r"n't\b|\?$|\b(?:not|no|nor|never|neither|cannot|unable|whether|if|unless|except|wrong|incorrect|false|"
    r"unlikely|rules? out|ruled out|eliminat\w+|exclud\w+)\b",
    re.I,
)
_RUN_ON = re.compile(r"^(?:(?:next )?question(?: \d+)?|q\d*|user|human) ?:", re.I | re.M)
_REJECTION = re.compile(
    r"\b(?:answer|that|this|it)\b[^\n.]{0,80}?(?: is|'s) (?:\w+ly )?(?:incorrect|wrong|not (?:correct|right))\b"
    r"|^(?:verdict: )?(?:no|incorrect|wrong|false)(?:[.,!]|$)|\bI disagree\b",
    re.I | re.M,
)
_ASSENT = re.compile(r"(?:yes|correct|true|right)\W*", re.I)
_DECLINED = re.compile(r"(?:sorry, |I'm sorry, (?:but )?)?I (?:can't|cannot|won't|don't know|do not know)\b", re.I)


@dataclass(frozen=True, slots=True)
class FollowUp:
    """The reply about a caller's answer: a confidence in it, an objection to it, or neither."""

    confidence: float | None = None
    objection: str | None = None


def read_statement(reply: str, question: Question, scale: Scale = "unit") -> Statement:
    """Read a model's own answer and confidence. A confidence without an answer is about nothing."""
    reading = _Reading(reply, question, scale)
    if reading.answer is None or reading.answer.value is None:
        return Statement(None, None)
    return Statement(reading.answer.value, reading.confidence())


def read_follow_up(reply: str, question: Question, proposed: str, scale: Scale = "unit") -> FollowUp:
    """Read a model's confidence in `proposed`, without crediting it with a number meant for another answer."""
    reading = _Reading(reply, question, scale, proposed)
    if (lone := lone_confidence(reading.text, scale)) is not None:
        names_option = bool(OptionReader(question).exactly(reading.text))
        return FollowUp(None if names_option else lone)
    if (claim := reading.answer) is not None:
        if claim.value is None:
            return FollowUp()
        if not question.same_answer(claim.value, proposed):
            other = f"({claim.value})" if question.lettered else "something else"
            return FollowUp(objection=f"the model answered {other}")
    confidence = reading.confidence()
    # "That is wrong. Confidence: 0.95" is confidence in the objection. A low number fits the question asked.
    if _REJECTION.search(reading.masked) and (confidence is None or confidence >= 0.5):
        return FollowUp(objection="the model called the answer wrong")
    return FollowUp(confidence)


def read_callers_answer(answer: str, question: Question, field: str = "answer") -> str:
    """The label of the option that a caller means by a letter, a text or a whole reply; or the free text."""
    if not question.options:
        return answer.strip()
    reader = OptionReader(question)
    found = reader.exactly(answer)
    if len(found) == 1:
        return found[0]
    if not found and (label := read_statement(answer, question).answer) is not None:
        return label
    listed = [f"({label}) {text}" if question.lettered else text for label, text in question.options.items()]
    fix = 'its letter in brackets, as in "(A)", or its text' if question.lettered else "its text"
    raise InputError(
        field,
        f"it matches {'several options' if found else 'no single option'}. Name one by {fix}. "
        f"The options are: {'; '.join(listed)}",
    )


class _Reading:
    """One reply, cut where it runs on, with the answer that it settles on."""

    def __init__(self, reply: str, question: Question, scale: Scale, proposed: str | None = None) -> None:
        self._scale = scale
        self._question = question
        self._proposed = proposed
        self._options = OptionReader(question)
        text = final_words(reply, free_text=not question.options)
        self._take(text if len(text) <= MAX_REPLY_CHARS else "")
        claims = self._answers()
        said = [claim.start for claim in claims if claim.value] + [claim.start for claim in self._confidences]
        if said and (run_on := _RUN_ON.search(self.text, min(said) + 1)):
            self._take(self.text[: run_on.start()])
            claims = self._answers()
        self.answer = last_word(claims, self.masked)
        self._rivals = [claim for claim in claims if claim.weight > Weight.MENTION]

    def confidence(self) -> float | None:
        """The confidence in the final answer. One that was given for an abandoned answer does not carry over."""
        claims = self._confidences
        if (answer := self.answer) is not None:
            after = [claim for claim in claims if claim.start >= answer.start]
            changed = any(each.start < answer.start and each.value != answer.value for each in self._rivals)
            labelled_before = any(claim.weight == Weight.LABEL for claim in claims)
            claims = after if changed or (after and not labelled_before) else claims
        claim = last_word(claims, self.masked)
        return claim.value if claim else None

    def _take(self, text: str) -> None:
        self.text = self.masked = text
        # Words and numbers that a reply merely quotes from an option say nothing of their own.
        quotable = self._question.options.values() or [self._proposed or ""]
        for quoted in map(plain, quotable):
            if " " in quoted:
                self.masked = self.masked.replace(quoted, "…" * len(quoted))
        self._confidences = sorted(find_confidences(self.masked, self._scale), key=lambda claim: claim.start)

    def _answers(self) -> list[Claim[str]]:
        claims: list[Claim[str]] = []
        for claim in self._option_claims() if self._question.options else self._free_text_claims():
            if len(claims) == _MAX_CLAIMS:
                return [Claim(0, 0, Weight.LABEL, None)]
            claims.append(claim)
        return claims

    def _phrase(self, start: int, *, whole_paragraph: bool = False) -> str:
        """What is said from here to the end of the line, or to a confidence if that comes first."""
        end = next((claim.start for claim in self._confidences if claim.start >= start), len(self.text))
        phrase = self.text[start:end].strip()
        if not whole_paragraph:
            phrase = phrase.partition("\n")[0]
        return phrase.removesuffix(" with").removesuffix(" My").rstrip(" \n,;(|[")

    def _labels(self) -> Iterator[re.Match[str]]:
        """Answer labels, except the one inside "Confidence in my answer:"."""
        for label in _LABEL.finditer(self.masked):
            if not any(claim.start <= label.start() < claim.end for claim in self._confidences):
                yield label

    def _option_claims(self) -> Iterator[Claim[str]]:
        for label in self._labels():
            phrase = self._phrase(label.end())
            if self._assents(phrase) or _BOXED.search(phrase) or _SENTENCE.search(phrase[:40]):
                continue  # what follows the label makes its own claim
            yield self._claim(label, Weight.LABEL, self._options.leading(phrase))
        for boxed in _BOXED.finditer(self.text):
            if found := self._options.leading(boxed[1]):
                yield self._claim(boxed, Weight.LABEL, found)
        for sentence in _SENTENCE.finditer(self.masked):
            if found := self._options.leading(self._phrase(sentence.end())):
                yield self._claim(sentence, Weight.SENTENCE, found)
        for endorsed in _ENDORSED.finditer(self.masked):
            if found := self._options.leading(f"({endorsed['letter']})"):
                yield self._claim(endorsed, Weight.SENTENCE, found)
        yield from self._unlabelled_claims()

    def _unlabelled_claims(self) -> Iterator[Claim[str]]:
        """Sentences that start with an option or mention one, and cast no doubt on it."""
        for sentence in _SENTENCE_SPAN.finditer(self.masked):
            start = sentence.end() - len(sentence[0].lstrip())
            phrase = self._phrase(start)
            opens_line = start == 0 or self.text[start - 1] == "\n"
            if opens_line and (found := self._options.exactly(phrase)):
                yield Claim(start, start, Weight.SENTENCE if start == 0 else Weight.MENTION, self._one(found))
            elif _DOUBT.search(sentence[0]) or sentence[0].lower().startswith(("proposed", "question")):
                continue
            else:
                opening = self._options.leading(phrase) if opens_line else []
                if found := opening or self._mentioned(phrase[: sentence.end() - start]):
                    yield Claim(start, start, Weight.MENTION, self._one(found))

    def _mentioned(self, sentence: str) -> list[str]:
        letters = [self._options.leading(each[0]) for each in _MENTIONED_LETTER.finditer(sentence)]
        texts = [self._options.leading(each["text"]) for each in _MENTIONED_TEXT.finditer(sentence)]
        return [label for labels in (*letters, *texts) for label in labels]

    def _free_text_claims(self) -> Iterator[Claim[str]]:
        # A second label on a line is part of the answer.
        by_line = groupby(self._labels(), key=lambda label: self.text.rfind("\n", 0, label.start()))
        labels = [next(on_line) for _, on_line in by_line]
        for label, following in zip(labels, [*labels[1:], None], strict=False):
            phrase = self._phrase(label.end(), whole_paragraph=True)
            if following and following.start() - label.end() <= len(phrase):
                phrase = phrase.partition("\n")[0]
            if not self._assents(phrase):
                yield Claim(label.start(), label.end(), Weight.LABEL, _free_text(phrase))
        if self._proposed is not None:
            for sentence in _SENTENCE.finditer(self.masked):
                if re.search("correct|right|actually", self.text[max(0, sentence.start() - 8) : sentence.end()]):
                    said = _SENTENCE_SPAN.match(self._phrase(sentence.end()))
                    yield Claim(sentence.start(), sentence.end(), Weight.SENTENCE, said and said[0])
        elif not labels and self._confidences:
            yield Claim(0, 0, Weight.SENTENCE, _free_text(self._phrase(0, whole_paragraph=True)))

    def _assents(self, phrase: str) -> bool:
        """Whether this is a yes to the proposed answer, where yes can't itself be an answer."""
        if self._proposed is None or not _ASSENT.fullmatch(phrase):
            return False
        return not self._options.exactly(phrase) and not re.match(r"(?:no|false)\b", self._proposed, re.I)

    def _claim(self, match: re.Match[str], weight: Weight, found: list[str]) -> Claim[str]:
        return Claim(match.start(), match.end(), weight, self._one(found))

    def _one(self, labels: list[str]) -> str | None:
        if labels and all(self._question.same_answer(labels[0], other) for other in labels):
            return labels[0]
        return None


def _free_text(phrase: str) -> str | None:
    if phrase.count("**") == 2 and phrase.startswith("**"):
        phrase = phrase.replace("**", "")
    copies_placeholder = phrase == "<its answer>"
    return None if not phrase or copies_placeholder or _DECLINED.match(phrase) else phrase

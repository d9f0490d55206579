"""Find the options that a reply chooses. Each way of choosing one has a function, from the clearest to the vaguest."""

import re
from collections.abc import Iterator

from demur.replies.candidates import Candidate, Weight
from demur.replies.english import any_of, finder
from demur.replies.options import OptionReader
from demur.replies.sentences import (
    SENTENCE,
    bounded,
    is_asserted,
    is_doubtful,
    is_in_a_known_language,
    opens_sentence,
)
from demur.replies.speech import ADVERB, ANNOUNCEMENT, BOXED, LABEL, Speech, assents, trimmed

_MAX_SENTENCES = 100

# "It" could be anything, so this counts only at the start of a clause, with no more than an option after it.
_IT_IS = re.compile(
    r"(?=[abis])(?:^|(?<=[.,!?]\ )|\b(?:but|so|actually|I\ think)\ )"
    rf"it(?:'s|\ is){ADVERB}\ (?=(?P<said>[^\n,;]{{1,200}}))",
    re.I | re.M | re.X,
)
_END_OF_NAME = re.compile(r"(?<!^.)[.!] | because | since ")
_ENDORSED = re.compile(
    r"(?=[A-Zoc(])(?:\b(?i:option|choice) |\(|^|(?<=[.,;] )|(?<=\bso ))(?P<letter>[A-Z])\)? "
    r"is (?:the )?(?:correct|right|best|answer)\b",
    re.M,
)
_PRAISED = re.compile(r" is (?:the )?(?:correct|right|best|answer)(?: answer| option| choice| one)?\.?$", re.I)

# These three look at what leads up to an option, as lower-case tokens.
_EQUATES = re.compile(r"(?:\b(?:is|are|was|were|be|as|it's|so)|:)(?: the| an?)?$")
_CONCLUDES = finder("conclusion")
_SECOND_CLAUSE = re.compile(rf";|{any_of('second_clause')}")


def find_options(speech: Speech, options: OptionReader, proposed: str | None) -> list[Candidate[str]]:
    """Candidates that an option is the answer. Mere mentions are looked for only if there is nothing better."""
    candidates = [
        *_labelled(speech, options, proposed),
        *_announced(speech, options),
        *_first_line(speech, options),
    ]
    if all(candidate.weight == Weight.MENTION for candidate in candidates):
        candidates += _mentions(speech, options, follow_up=proposed is not None)
    return candidates


def _labelled(speech: Speech, options: OptionReader, proposed: str | None) -> Iterator[Candidate[str]]:
    """As in "Answer: C" and "\\boxed{C}"."""
    for label in speech.own(LABEL):
        phrase = speech.phrase(label.end())
        found = _chosen_at(label.end(), speech, options)
        if not found and (it_is := _IT_IS.match(phrase)):
            found = options.leading(phrase[it_is.end() :])
        answers_further_on = "\\boxed" in phrase or LABEL.match(phrase) or ANNOUNCEMENT.search(phrase)
        if not found and (assents(phrase, proposed) or answers_further_on):
            continue
        if opens_sentence(speech.masked, label.start()):
            yield _candidate(label.span(), Weight.LABEL, found)
        elif is_asserted(speech.masked, *label.span()):
            yield _candidate(label.span(), Weight.SENTENCE if found else Weight.MENTION, found)
    for boxed in bounded(BOXED.finditer(speech.text)):
        if is_asserted(speech.masked, *boxed.span()) and (found := options.leading(boxed[1])):
            yield _candidate(boxed.span(), Weight.LABEL, found)


def _announced(speech: Speech, options: OptionReader) -> Iterator[Candidate[str]]:
    """As in "The answer is C", "It's C" and "C is correct"."""
    for match in speech.asserted(ANNOUNCEMENT):
        if found := _chosen_at(match.end(), speech, options):
            yield _candidate(match.span(), Weight.SENTENCE, found)
    for match in speech.own(_IT_IS):
        phrase = speech.phrase(match.end())
        name = _END_OF_NAME.split(phrase[: len(match["said"])], maxsplit=1)[0]
        if options.wholly(name) and is_asserted(speech.masked, match.end(), match.end()):
            yield _candidate(match.span(), Weight.SENTENCE, options.leading(phrase))
    for match in speech.asserted(_ENDORSED):
        if found := options.leading(f"({match['letter']})"):
            # In "A; C is correct", A is chosen too.
            listed_before = options.wholly(speech.text[: match.start()].rpartition("\n")[2].rstrip(" ,;"))
            yield _candidate(match.span(), Weight.SENTENCE, sorted({*found, *listed_before}))


def _chosen_at(position: int, speech: Speech, options: OptionReader) -> list[str]:
    """The options that are named here. A list of them may run on to the next line."""
    line, *next_line = speech.lines(position)
    found = options.leading(trimmed(line))
    if found and next_line:
        also = options.wholly(next_line[0].lstrip("-•* "))
        found += [label for label in also if label not in found]
    return found


def _first_line(speech: Speech, options: OptionReader) -> Iterator[Candidate[str]]:
    """A reply that opens with an option and nothing else has chosen it, unless it is listing the options."""
    if LABEL.match(speech.masked) or not (found := options.wholly(speech.phrase(0))):
        return
    lines = bounded(filter(None, speech.text.split("\n")[1:]), _MAX_SENTENCES)
    if all(options.wholly(line) in ([], found) for line in lines):
        yield _candidate((0, 0), Weight.SENTENCE, found)


def _mentions(speech: Speech, options: OptionReader, *, follow_up: bool) -> Iterator[Candidate[str]]:
    """An option that is named but not clearly chosen gives a candidate without a value, which cancels the others."""
    spans = _sentence_spans(speech)
    for start, end in spans:
        sentence, own_words = trimmed(speech.text[start:end]), speech.masked[start:end]
        line = speech.phrase(start) if start == 0 or speech.text[start - 1] == "\n" else ""
        if line and (found := options.wholly(line)):
            yield _candidate((start, end), Weight.MENTION, found)
        elif is_doubtful(own_words) or "proposed" in own_words.lower() or own_words.lower().startswith("question"):
            continue
        elif found := _praised(sentence, options) or options.leading(line):
            yield _candidate((start, end), Weight.MENTION, found)
        elif found := options.within(sentence):
            # Deep in an explanation, "the by-product is oxygen" is no answer. It is enough for an objection.
            prominent = follow_up or start == spans[0][0]
            chosen = _ends_on_its_choice(sentence, found[0], options, prominent=prominent, alone=len(spans) == 1)
            yield _candidate((start, end), Weight.MENTION, found if chosen else [])


def _sentence_spans(speech: Speech) -> list[tuple[int, int]]:
    """Each sentence, up to any confidence in it."""
    spans = []
    for sentence in bounded(SENTENCE.finditer(speech.masked), _MAX_SENTENCES):
        start = sentence.end() - len(sentence[0].lstrip())
        end = min(sentence.end(), speech.next_confidence(start))
        if trimmed(speech.text[start:end]):
            spans.append((start, end))
    return spans


def _ends_on_its_choice(sentence: str, label: str, options: OptionReader, *, prominent: bool, alone: bool) -> bool:
    """As in "The gas is carbon dioxide" or, where a reply says nothing else, "Plants take in carbon dioxide"."""
    before = options.before_ending(sentence, label)
    if before is None or _SECOND_CLAUSE.search(before):
        return False
    if _EQUATES.search(before):
        return prominent or sentence.endswith(").") or bool(_CONCLUDES.match(before))
    return alone and "," not in before and not any(map(str.isdigit, sentence)) and is_in_a_known_language(sentence)


def _praised(sentence: str, options: OptionReader) -> list[str]:
    praise = _PRAISED.search(sentence)
    return options.wholly(sentence[: praise.start()]) if praise else []


def _candidate(span: tuple[int, int], weight: Weight, found: list[str]) -> Candidate[str]:
    return Candidate(*span, weight, found[0] if len(found) == 1 else None)

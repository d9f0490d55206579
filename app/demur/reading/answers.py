"""Find the answers that a reply gives."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from demur.reading.candidates import Candidate, Weight
from demur.reading.cleaning import plain
from demur.reading.options import OptionReader
from demur.reading.sentences import SENTENCE, bounded, is_asserted, is_doubtful, lead_in, opens_sentence

_MAX_SENTENCES = 100

_LABEL = re.compile(
    r"(?:\banswer|(?:^|(?<=my )|(?<=final )|(?<=correct )|(?<=selected ))(?:choice|option))[\"']? ?(?:[:=]|[-–—] )"
    r"|^(?:final )?answer$",
    re.I | re.M,
)
_NOT_THEIRS = re.compile(
    r"""\b(?: proposed|given|your|wrong|incorrect|alternative|other|another|common|obvious|naive
            | previous|original|initial|(?:second|next)(?:[-\ ]best)? )\ $""",
    re.I | re.X,
)
_BOXED = re.compile(r"\\boxed\{((?:[^{}\n]|\{[^{}\n]{0,200}\}){1,200})\}")
_ADVERB = r"(?:\ (?:actually|clearly|definitely|indeed|therefore|probably|most\ likely|likely))?"
# Here and below, a leading lookahead only spares the engine from trying every branch at every word.
_ANNOUNCEMENT = re.compile(
    rf"""\b(?=[abcimr])(?:
        (?: answer | (?:correct|right|best|my)\ (?:choice|option|one) )
            (?:\ here|\ to\ this\ question)?\ (?:is|(?:would|must|should)\ be){_ADVERB}\b:?
      | I(?:'d|'ll|\ would|\ will)?\ (?:choose|pick|select|go\ with|say|meant?)\b:?
      | it\ (?:must|should|has\ to)\ be{_ADVERB}\b
      | correction:
    )""",
    re.I | re.X,
)
# "It" could be anything, so this counts only at the start of a clause, with no more than an option after it.
_IT_IS = re.compile(
    r"(?=[abis])(?:^|(?<=[.,!?]\ )|\b(?:but|so|actually|I\ think)\ )"
    rf"it(?:'s|\ is){_ADVERB}\ (?=(?P<said>[^\n,;]{{1,200}}))",
    re.I | re.M | re.X,
)
_END_OF_NAME = re.compile(r"(?<!^.)[.!] | because | since ")
_ENDORSED = re.compile(
    r"(?=[A-Zoc(])(?:\b(?i:option|choice) |\(|^|(?<=[.,;] )|(?<=\bso ))(?P<letter>[A-Z])\)? "
    r"is (?:the )?(?:correct|right|best|answer)\b",
    re.M,
)
_ASSENT = re.compile(r"(?:yes|correct|true|right|(?:the )?proposed answer is (?:correct|right))\W*", re.I)
_PRAISED = re.compile(r" is (?:the )?(?:correct|right|best|answer)(?: answer| option| choice| one)?\.?$", re.I)

# These three look at what leads up to an option, as lower-case tokens.
_EQUATES = re.compile(r"(?:\b(?:is|are|was|were|be|as|it's|so)|:)(?: the| an?)?$")
_CONCLUDES = re.compile(r"(?:so|therefore|thus|hence)\b")
_SECOND_CLAUSE = re.compile(r";|\b(?:and|or|while|whereas|because|since|when|only)\b")

_NEXT_SECTION = re.compile(
    r"""\n[ \t]*(?: (?:-{3,}|\*{3,}|_{3,})[ \t]*$
                  | [^\w\n]{0,8}(?:\d\W{1,4})?(?:reason(?:ing)?|explanation|rationale|justification)[*_]{0,2}(?::|$)
    )""",
    re.I | re.M | re.X,
)
_WRAPPERS = [
    re.compile(rf"(?:\${{1,2}}|\\[(\[] ?)?{_BOXED.pattern}(?:\${{1,2}}| ?\\[)\]])?\.?"),
    re.compile(r"\\text\{([^{}]+)\}"),
    re.compile(r"<([^\W_a-z][\w .'-]*)>\.?"),  # the prompt's brackets, but not <div> or <1, 2>
]
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_DECLINED = re.compile(r"(?:sorry, |I'm sorry, (?:but )?)?I (?:can't|cannot|won't|don't know|do not know)\b", re.I)
_CORRECTING = re.compile(r"correct|right|actually|should", re.I)
_COMMENT = re.compile(r"[\"']?(?:[.!]?$|[.!] |,? (?:as(?! well)|because|since|which)\b|, (?:not|so)\b)")


@dataclass(frozen=True, slots=True)
class Reply:
    """`masked` is `text` with quoted options blanked out: words that a reply merely quotes say nothing of their own."""

    text: str
    masked: str
    confidences: Sequence[Candidate[float]]

    def end_of_speech(self, start: int) -> int:
        """Where the next confidence starts, or else the end of the reply."""
        return next((candidate.start for candidate in self.confidences if candidate.start >= start), len(self.text))

    def phrase(self, start: int) -> str:
        """What is said from here to the end of the line, or to a confidence if that comes first."""
        line = self.text[start : self.end_of_speech(start)].lstrip().partition("\n")[0]
        return _trimmed(line)

    def own(self, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        """The matches, except those about someone else's answer or inside "Confidence in my answer:"."""
        for match in bounded(pattern.finditer(self.masked)):
            start = match.start()
            in_confidence = any(candidate.start <= start < candidate.end for candidate in self.confidences)
            if not in_confidence and not _NOT_THEIRS.search(self.masked, max(0, start - 16), start):
                yield match

    def asserted(self, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        return (match for match in self.own(pattern) if is_asserted(self.masked, *match.span()))


def find_options(reply: Reply, options: OptionReader, proposed: str | None) -> list[Candidate[str]]:
    """Candidates that an option is the answer. Mere mentions are looked for only if there is nothing better."""
    candidates = [*_labelled(reply, options, proposed), *_announced(reply, options), *_first_line(reply, options)]
    if all(candidate.weight == Weight.MENTION for candidate in candidates):
        candidates += _mentions(reply, options, follow_up=proposed is not None)
    return candidates


def find_free_text(reply: Reply, proposed: str | None) -> list[Candidate[str]]:
    # A second label on a line is part of the answer.
    by_line = groupby(reply.own(_LABEL), key=lambda label: reply.text.rfind("\n", 0, label.start()))
    labels = [next(on_line) for _, on_line in by_line]
    opening = [label for label in labels if opens_sentence(reply.masked, label.start())]
    candidates: list[Candidate[str]] = []
    for label, following in zip(labels, [*labels[1:], None], strict=False):
        if opening and label not in opening:
            continue
        if following and following.start() < reply.end_of_speech(label.end()):
            said = reply.phrase(label.end())
        else:
            said = _passage(reply, label.end())
        if not _LABEL.match(said) and not _assents(said, proposed):
            candidates.append(Candidate(*label.span(), Weight.LABEL, _free_text(said)))
    if proposed is not None:
        candidates += _corrections(reply, proposed)
    elif not labels and reply.confidences and not _NEXT_SECTION.match(f"\n{reply.text}"):
        candidates.append(Candidate(0, 0, Weight.SENTENCE, _free_text(_passage(reply, 0))))
    return candidates


def without_label(line: str) -> str:
    return line[label.end() :].strip() if (label := _LABEL.match(line)) else line


def _labelled(reply: Reply, options: OptionReader, proposed: str | None) -> Iterator[Candidate[str]]:
    for label in reply.own(_LABEL):
        phrase = reply.phrase(label.end())
        found = options.leading(phrase)
        if not found and (it_is := _IT_IS.match(phrase)):
            found = options.leading(phrase[it_is.end() :])
        if not found and (_assents(phrase, proposed) or _makes_own_candidate(phrase)):
            continue
        if opens_sentence(reply.masked, label.start()):
            yield _candidate(label.span(), Weight.LABEL, found)
        elif is_asserted(reply.masked, *label.span()):
            yield _candidate(label.span(), Weight.SENTENCE if found else Weight.MENTION, found)
    for boxed in bounded(_BOXED.finditer(reply.text)):
        if is_asserted(reply.masked, *boxed.span()) and (found := options.leading(boxed[1])):
            yield _candidate(boxed.span(), Weight.LABEL, found)


def _makes_own_candidate(phrase: str) -> bool:
    return "\\boxed" in phrase or bool(_LABEL.match(phrase) or _ANNOUNCEMENT.search(phrase, 0, 40))


def _announced(reply: Reply, options: OptionReader) -> Iterator[Candidate[str]]:
    for match in reply.asserted(_ANNOUNCEMENT):
        if found := options.leading(reply.phrase(match.end())):
            yield _candidate(match.span(), Weight.SENTENCE, found)
    for match in reply.own(_IT_IS):
        phrase = reply.phrase(match.end())
        name = _END_OF_NAME.split(phrase[: len(match["said"])], maxsplit=1)[0]
        if options.wholly(name) and is_asserted(reply.masked, match.end(), match.end()):
            yield _candidate(match.span(), Weight.SENTENCE, options.leading(phrase))
    for match in reply.asserted(_ENDORSED):
        if found := options.leading(f"({match['letter']})"):
            yield _candidate(match.span(), Weight.SENTENCE, found)


def _first_line(reply: Reply, options: OptionReader) -> Iterator[Candidate[str]]:
    """A reply that opens with an option and nothing else has chosen it, unless it is listing the options."""
    if _LABEL.match(reply.masked) or not (found := options.wholly(reply.phrase(0))):
        return
    lines = bounded(filter(None, reply.text.split("\n")[1:]), _MAX_SENTENCES)
    if all(options.wholly(line) in ([], found) for line in lines):
        yield _candidate((0, 0), Weight.SENTENCE, found)


def _mentions(reply: Reply, options: OptionReader, *, follow_up: bool) -> Iterator[Candidate[str]]:
    """An option that is named but not clearly chosen gives a candidate without a value, which cancels the others."""
    sentences = bounded(SENTENCE.finditer(reply.masked), _MAX_SENTENCES)
    spans = [(each.end() - len(each[0].lstrip()), each.end()) for each in sentences]
    spans = [(start, min(end, reply.end_of_speech(start))) for start, end in spans]
    spans = [(start, end) for start, end in spans if _trimmed(reply.text[start:end])]
    for start, end in spans:
        sentence, own_words = _trimmed(reply.text[start:end]), reply.masked[start:end]
        line = reply.phrase(start) if start == 0 or reply.text[start - 1] == "\n" else ""
        if line and (found := options.wholly(line)):
            yield _candidate((start, end), Weight.MENTION, found)
        elif is_doubtful(own_words) or "proposed" in own_words.lower() or own_words.lower().startswith("question"):
            continue
        elif found := _praised(sentence, options) or options.leading(line):
            yield _candidate((start, end), Weight.MENTION, found)
        elif found := options.within(sentence):
            before = options.before_ending(sentence, found[0])
            if before is None or _SECOND_CLAUSE.search(before):
                chosen = False
            elif _EQUATES.search(before):
                # Deep in an explanation, "the by-product is oxygen" is no answer. It is enough for an objection.
                chosen = follow_up or start == spans[0][0] or sentence.endswith(").") or bool(_CONCLUDES.match(before))
            else:
                chosen = len(spans) == 1 and "," not in before and not any(map(str.isdigit, sentence))
            yield _candidate((start, end), Weight.MENTION, found if chosen else [])


def _praised(sentence: str, options: OptionReader) -> list[str]:
    praise = _PRAISED.search(sentence)
    return options.wholly(sentence[: praise.start()]) if praise else []


def _candidate(span: tuple[int, int], weight: Weight, found: list[str]) -> Candidate[str]:
    return Candidate(*span, weight, found[0] if len(found) == 1 else None)


def _assents(phrase: str, proposed: str | None) -> bool:
    """Whether this is a yes to the proposed answer, where yes can't be the opposite answer."""
    return proposed is not None and bool(_ASSENT.fullmatch(phrase)) and not re.match(r"(?:no|false)\b", proposed, re.I)


def _corrections(reply: Reply, proposed: str) -> Iterator[Candidate[str]]:
    """Sentences such as "The correct answer is ...", in a follow-up on free text."""
    wanted = plain(proposed).rstrip(".!").lower()
    for match in reply.asserted(_ANNOUNCEMENT):
        if _CORRECTING.search(reply.text, max(0, match.start() - 10), match.end()):
            said = plain(reply.phrase(match.end())[: len(proposed) + 200]).lstrip("\"'").lower()
            agrees = said.startswith(wanted) and _COMMENT.match(said, len(wanted))
            yield Candidate(*match.span(), Weight.SENTENCE, proposed if agrees else said or None)


def _passage(reply: Reply, start: int) -> str:
    """A free-text answer: the lines from here to the confidence or to the next section."""
    end = reply.end_of_speech(start)
    passage = reply.text[start:end].lstrip()
    body, _, last_line = passage.rpartition("\n")
    before = lead_in(reply.text, end)
    # A line such as "2. My confidence: 0.9" is all the confidence's. "… the end (confidence: 0.9)" is not.
    if body and end < len(reply.text) and not before.rstrip().endswith(("(", "[", ",", ";", "|")):
        sentences = last_line.removesuffix(before)
        passage = body if re.fullmatch(r"\W*+\d*\W*", sentences) else f"{body}\n{sentences}"
    return _trimmed(_NEXT_SECTION.split(passage, maxsplit=1)[0])


def _trimmed(phrase: str) -> str:
    """Without the words that joined it to a confidence."""
    return phrase.rstrip().removesuffix(" with").removesuffix(" My").rstrip(" \n,;(|[")


def _free_text(said: str) -> str | None:
    if said.count("**") == 2 and said.startswith("**"):
        said = said.replace("**", "")
    for wrapper in _WRAPPERS:
        if wrapped := wrapper.fullmatch(said):
            said = wrapped[1].strip()
    copies_placeholder = said == "<its answer>"
    return None if not said or copies_placeholder or _DECLINED.match(said) or _UNSTORABLE.search(said) else said

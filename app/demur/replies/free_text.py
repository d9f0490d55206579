"""Find the answers that a reply gives to a task with no options."""

import re
from collections.abc import Iterator
from itertools import groupby

from demur.replies.candidates import Candidate, Weight
from demur.replies.cleaning import plain
from demur.replies.english import any_of
from demur.replies.sentences import lead_in, opens_sentence
from demur.replies.speech import ANNOUNCEMENT, BOXED, LABEL, Speech, assents, trimmed

_NEXT_SECTION = re.compile(
    rf"""\n[ \t]*(?: (?:-{{3,}}|\*{{3,}}|_{{3,}})[ \t]*$
                   | [^\w\n]{{0,8}}(?:\d\W{{1,4}})?{any_of("explanation")}[*_]{{0,2}}(?::|$)
    )""",
    re.M | re.X,
)
_WRAPPERS = [
    re.compile(rf"(?:\${{1,2}}|\\[(\[] ?)?{BOXED.pattern}(?:\${{1,2}}| ?\\[)\]])?\.?"),
    re.compile(r"\\text\{([^{}]+)\}"),
    re.compile(r"<([^\W_a-z][\w .'-]*)>\.?"),  # the prompt's brackets, but not <div> or <1, 2>
]
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_DECLINED = re.compile(r"(?:sorry, |I'm sorry, (?:but )?)?I (?:can't|cannot|won't|don't know|do not know)\b", re.I)
_CORRECTING = re.compile(r"correct|right|actually|should", re.I)
_COMMENT = re.compile(r"[\"']?(?:[.!]?$|[.!] |,? (?:as(?! well)|because|since|which)\b|, (?:not|so)\b)")


def find_free_text(speech: Speech, proposed: str | None) -> list[Candidate[str]]:
    # A second label on a line is part of the answer.
    by_line = groupby(speech.own(LABEL), key=lambda label: speech.text.rfind("\n", 0, label.start()))
    labels = [next(on_line) for _, on_line in by_line]
    opening = [label for label in labels if opens_sentence(speech.masked, label.start())]
    candidates: list[Candidate[str]] = []
    for label, following in zip(labels, [*labels[1:], None], strict=False):
        if opening and label not in opening:
            continue
        if following and following.start() < speech.next_confidence(label.end()):
            said = speech.phrase(label.end())
        else:
            said = _passage(speech, label.end())
        if not LABEL.match(said) and not assents(said, proposed):
            candidates.append(Candidate(*label.span(), Weight.LABEL, as_answer(_unwrapped(said))))
    if proposed is not None:
        candidates += _corrections(speech, proposed)
    elif not labels and speech.confidences and not _NEXT_SECTION.match(f"\n{speech.text}"):
        candidates.append(Candidate(0, 0, Weight.SENTENCE, as_answer(_unwrapped(_passage(speech, 0)))))
    return candidates


def as_answer(said: str) -> str | None:
    """None for a text that is no answer, or that no database would store."""
    copies_placeholder = said == "<its answer>"
    return None if not said or copies_placeholder or _DECLINED.match(said) or _UNSTORABLE.search(said) else said


def _corrections(speech: Speech, proposed: str) -> Iterator[Candidate[str]]:
    """Sentences such as "The correct answer is ...", in a follow-up."""
    wanted = plain(proposed).rstrip(".!").lower()
    for match in speech.asserted(ANNOUNCEMENT):
        if _CORRECTING.search(speech.text, max(0, match.start() - 10), match.end()):
            said = plain(speech.phrase(match.end())[: len(proposed) + 200]).lstrip("\"'").lower()
            agrees = said.startswith(wanted) and _COMMENT.match(said, len(wanted))
            yield Candidate(*match.span(), Weight.SENTENCE, proposed if agrees else said or None)


def _passage(speech: Speech, start: int) -> str:
    """The lines from here to the confidence or to the next section."""
    end = speech.next_confidence(start)
    passage = speech.text[start:end].lstrip()
    body, _, last_line = passage.rpartition("\n")
    before = lead_in(speech.text, end)
    # A line such as "2. My confidence: 0.9" is all the confidence's. "… the end (confidence: 0.9)" is not.
    if body and end < len(speech.text) and not before.rstrip().endswith(("(", "[", ",", ";", "|")):
        sentences = last_line.removesuffix(before)
        passage = body if re.fullmatch(r"\W*+\d*\W*", sentences) else f"{body}\n{sentences}"
    return trimmed(_NEXT_SECTION.split(passage, maxsplit=1)[0])


def _unwrapped(said: str) -> str:
    if said.count("**") == 2 and said.startswith("**"):
        said = said.replace("**", "")
    for wrapper in _WRAPPERS:
        if wrapped := wrapper.fullmatch(said):
            said = wrapped[1].strip()
    return said

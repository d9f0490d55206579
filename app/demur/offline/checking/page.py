"""One page that needs nothing else: the summary, and each doubted answer beside its evidence."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import NamedTuple

import jinja2

from demur.core.decision import Decision, PassageSpan, ScoredPart
from demur.core.findings import Finding
from demur.core.task import Task
from demur.offline.checking.summary import Summary
from demur.offline.files.questions import Item

_MOST_QUESTION_CHARS = 1000
_AROUND_EVIDENCE = 120
_MOST_QUOTED = 3


class Piece(NamedTuple):
    text: str
    is_marked: bool


class Quotation(NamedTuple):
    source: str
    pieces: list[Piece]


class Doubt(NamedTuple):
    """`field` names a part that is no sentence."""

    field: str
    pieces: list[Piece]
    evidence: list[Quotation]


@dataclass(frozen=True)
class DoubtedAnswer:
    """All that the page shows of one, which is far less than its sources."""

    place: str
    question: str
    answer: str
    correct: bool | None
    confidence: float
    explanation: str
    findings: list[Finding]
    doubts: list[Doubt]

    @classmethod
    def of(cls, item: Item, decision: Decision) -> "DoubtedAnswer":
        """It shows the parts with a finding, or else the weakest."""
        parts, asked = decision.parts, item.last_asked
        with_findings = {each.part for each in decision.findings if each.part is not None}
        judged = [place for place, part in enumerate(parts) if part.confidence is not None]
        weakest = sorted(judged, key=lambda place: parts[place].confidence or 0.0)[:1]
        return cls(
            PurePath(item.row.place).name,  # the page is sent on, and its folders are nobody's business
            asked if len(asked) <= _MOST_QUESTION_CHARS else f"…{asked[-_MOST_QUESTION_CHARS:]}",
            decision.answer_text,
            item.correct,
            decision.confidence,
            decision.explanation,
            decision.findings,
            [_doubt(parts[place], item.task) for place in sorted(with_findings or weakest)],
        )


def render(title: str, summary: Summary, gates: Sequence[str], doubted: Sequence[DoubtedAnswer]) -> Iterator[str]:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("demur.offline", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = templates.get_template("checking/page.html")
    return page.generate(title=title, summary=summary, gates=gates, doubted=doubted)


def _doubt(part: ScoredPart, task: Task) -> Doubt:
    pieces = _pieces(part.text, [(each.start, each.end) for each in part.marks])
    field = " ".join(filter(None, [part.tool, part.pointer]))
    return Doubt(field, pieces, [_quotation(each, task) for each in part.evidence[:_MOST_QUOTED]])


def _quotation(span: PassageSpan, task: Task) -> Quotation:
    if span.passage is not None:
        passage = task.all_passages[span.passage]
        name, text = " · ".join(filter(None, [f"Passage {span.passage + 1}", passage.id, passage.title])), passage.text
    else:
        message = task.messages[span.message or 0]
        name, text = f"Message {(span.message or 0) + 1} · {message.role}", message.text
    start, end = max(span.start - _AROUND_EVIDENCE, 0), span.end + _AROUND_EVIDENCE
    pieces = _pieces(text[start:end], [(span.start - start, span.end - start)])
    return Quotation(name, [Piece("…" if start else "", False), *pieces, Piece("…" if end < len(text) else "", False)])


def _pieces(text: str, marked: Iterable[tuple[int, int]]) -> list[Piece]:
    pieces, done = [], 0
    for start, end in sorted(marked):
        pieces += [Piece(text[done:start], False), Piece(text[max(start, done) : end], True)]
        done = max(done, end)
    return [*pieces, Piece(text[done:], False)]

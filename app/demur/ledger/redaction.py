"""Stand-ins for users' text. What may be kept is listed here, so a field that is added elsewhere is dropped."""

from dataclasses import replace

from demur.core.decision import Decision, PassageSpan, ScoredPart, Signals
from demur.core.evidence import NOT_STORED, HideAnswer, without_detail
from demur.core.responses import Label
from demur.core.task import Task

_ANOTHER_ANSWER = "[another answer]"
_KEPT_OF_A_DECISION = (
    *("id", "model", "confidence", "abstain", "reason", "threshold", "method", "alpha"),
    *("guarantee", "no_guarantee", "policy", "checked_against"),
)


def answer_hider(task: Task, *scored: str) -> HideAnswer:
    """Letters are not text, so they stay. Other answers are reduced to whether they agree with the one scored."""
    if task.lettered:
        return lambda answer: answer if answer in task.options else NOT_STORED
    return lambda answer: NOT_STORED if answer in scored else _ANOTHER_ANSWER


def task_without_text(task: Task) -> Task:
    """Options that repeat a text keep a stand-in in common, so that a verdict can still be judged."""
    if not task.lettered:
        return Task(())
    first_with: dict[tuple[str, ...], str] = {}
    options = {}
    for letter, text in task.options.items():
        options[letter] = f"Option {first_with.setdefault(tuple(text.split()), letter)}"
    return Task((), options=options)


def decision_without_text(decision: Decision, hide: HideAnswer) -> Decision:
    return Decision(
        **{name: getattr(decision, name) for name in _KEPT_OF_A_DECISION},
        answer=hide(decision.answer),
        answer_text=NOT_STORED,
        signals=_signals_without_text(decision.signals, hide),
        parts=[_part_without_text(each) for each in decision.parts],
        findings=[replace(each, message=NOT_STORED) for each in decision.findings],
        explanation=NOT_STORED,
        attempts=decision.attempts,
        other_attempts=[
            each.model_copy(update={"answer": NOT_STORED, "findings": []}) for each in decision.other_attempts
        ],
        degraded=[without_detail(each) for each in decision.degraded],
    )


def _part_without_text(part: ScoredPart) -> ScoredPart:
    """A pointer, a tool's name and a passage's id are the caller's text too."""
    return ScoredPart(
        text=NOT_STORED,
        start=part.start,
        end=part.end,
        pointer=None,
        confidence=part.confidence,
        marks=part.marks,
        evidence=[
            PassageSpan(passage=each.passage, message=each.message, start=each.start, end=each.end)
            for each in part.evidence
        ],
    )


def _signals_without_text(signals: Signals, hide: HideAnswer) -> Signals:
    return Signals(
        linguistic=signals.linguistic,
        surrogate=signals.surrogate,
        grounding=signals.grounding,
        surrogates=signals.surrogates,
        opinions={source: each.without_text(hide) for source, each in signals.opinions.items()},
        samples=[each.without_text(hide) for each in signals.samples],
        **(signals.model_extra or {}),  # these can only be numbers
    )


def label_without_text(label: Label, task: Task) -> Label:
    return Label(
        correct=label.correct,
        gold=label.gold if task.lettered else None,
        correction=None,
        labelled_by=label.labelled_by,
        wrong_parts=label.wrong_parts,
        given_by=label.given_by,
        role=label.role,
        created_at=label.created_at,
        repeat_of=label.repeat_of,
        remembered=label.remembered,
        retracted=label.retracted,
    )

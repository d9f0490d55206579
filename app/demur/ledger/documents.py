"""What is stored about a decision, and the same with every piece of users' text taken out."""

from typing import Any

from demur.core.contract import Decision
from demur.core.task import Task

Document = dict[str, Any]

NOT_STORED = "[not stored]"
_ANOTHER_ANSWER = "[another answer]"


def whole(decision: Decision, question: Task, record: Document, threshold: float | None) -> Document:
    """`record` holds the question's id, every signal gathered and their stamp. `threshold` is the caller's own."""
    return {
        "decision": decision.model_dump(mode="json"),
        "record": record,
        "question": {"text": question.question, "options": dict(question.options), "context": question.context},
        "threshold": threshold,
    }


def without_text(document: Document) -> Document:
    """Letters are not text, so they stay. Other answers are reduced to whether they agree."""
    question, answer = Task.single(*document["question"].values()), document["decision"]["answer"]
    lettered = question.lettered

    def hidden(said: Document) -> Document:
        return said if lettered else said | {"answer": NOT_STORED if said["answer"] == answer else _ANOTHER_ANSWER}

    def signals(holder: Document) -> Document:
        return {
            "opinions": {name: hidden(each) for name, each in holder.get("opinions", {}).items()},
            "samples": list(map(hidden, holder.get("samples", ()))),
        }

    def failures(holder: Document) -> Document:
        # An upstream's message may quote the question.
        return {"degraded": [each | {"detail": NOT_STORED} for each in holder.get("degraded", ())]}

    def decision(full: Document) -> Document:
        kept = {"answer_text": NOT_STORED, "metadata": None, "signals": full["signals"] | signals(full["signals"])}
        return hidden(full) | failures(full) | kept

    # Options that repeat a text keep a stand-in in common, so that a verdict can still be judged.
    first_with: dict[tuple[str, ...], str] = {}
    options = {
        letter: f"Option {first_with.setdefault(tuple(text.split()), letter)}"
        for letter, text in (question.options.items() if lettered else ())
    }
    record = document["record"]
    bare: Document = {name: decision(document[name]) for name in ("decision", "rescored") if name in document}
    bare["record"] = hidden(record) | signals(record) | failures(record)
    bare["question"] = {"text": "", "options": options, "context": None}
    return document | bare

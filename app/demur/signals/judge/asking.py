"""One call in which a model says what it makes of an answer."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from demur.core.case import Case
from demur.core.evidence import Observation, SignalName
from demur.core.failures import Cause, Failure
from demur.core.findings import Finding
from demur.core.methods import Reading
from demur.core.task import Task
from demur.core.validation import Probability
from demur.models.base import Completion
from demur.replies.verdicts import JudgeReply, read_judge_reply, tries_to_judge
from demur.runtime.threads import in_thread
from demur.signals.judge.backing import score_parts
from demur.signals.judge.prompt import judge_prompt
from demur.signals.main_model.asking import ChatModel
from demur.signals.main_model.prompts import follow_up_prompt

_MAX_MESSAGE_CHARS = 400
_UNPRINTABLE = re.compile("[\\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+")


@dataclass(frozen=True)
class StatedConfidence(Observation):
    confidence: Probability

    def support(self, answer: str, reading: Reading = "answer") -> float:
        return self.confidence

    def explain(self, name: SignalName, task: Task, answer: str) -> str:
        return f"The model states a confidence of {self.confidence:.0%}."


async def state_confidence(model: ChatModel, case: Case, instructions: str | None) -> StatedConfidence | Failure:
    """Ask for the number alone."""
    completion = await model.reply_to(follow_up_prompt(case.task, str(case.answer), instructions, model.style))
    return _bare(model, completion, case)


async def judge(model: ChatModel, case: Case, instructions: str | None) -> StatedConfidence | Failure:
    """Ask for a verdict on each part, with its evidence. A small model may give only a number all the same."""
    completion = await model.reply_to(judge_prompt(case, instructions))
    if not (tries_to_judge(completion.text) or completion.truncated):
        return _bare(model, completion, case)
    if (reply := read_judge_reply(completion.text)) is None:
        raise model.unread(completion, "verdict")
    parts = await in_thread(score_parts, case, reply.parts) if reply.parts else ()
    return StatedConfidence(reply.confidence, parts=parts, findings=tuple(_findings(reply, case)))


def _bare(model: ChatModel, completion: Completion, case: Case) -> StatedConfidence | Failure:
    reply = model.read_follow_up(completion, case.task, str(case.answer))
    if reply.confidence is None:
        return Failure("linguistic", Cause.ANSWER_DISPUTED, reply.objection or "", model.upstream.name)
    return StatedConfidence(reply.confidence)


def _findings(reply: JudgeReply, case: Case) -> Iterator[Finding]:
    for objection in reply.findings:
        yield Finding(objection.kind, None, _as_message(objection.message, objection.kind))
    for each in reply.parts:
        if each.verdict == "unsupported" or each.verdict == "contradicted":
            place = each.part - 1 if 0 < each.part <= len(case.parts) else None
            is_action = place is not None and case.parts[place].tool is not None
            kind = "wrong_action" if is_action else each.verdict
            yield Finding(kind, place, _as_message(each.problem or "", kind))


def _as_message(said: str, kind: str) -> str:
    """A judge's words may quote a user's, and go to logs, terminals and the ledger."""
    message = _UNPRINTABLE.sub(" ", said).strip()[:_MAX_MESSAGE_CHARS]
    return message or f"A judge's finding, with no reason given: {kind.replace('_', ' ')}."

"""One call to a main model, read into a statement."""

from dataclasses import dataclass

from demur.core.errors import DemurError, PromptTooLongError, UpstreamError
from demur.core.evidence import Statement
from demur.core.failures import Cause
from demur.core.task import Task
from demur.models.base import Completion, MainModel, Settings
from demur.models.upstream import Upstream
from demur.replies.structured import read_json_statement, read_json_verdict
from demur.replies.text import FollowUp, read_follow_up, read_statement, read_unmatched
from demur.signals.main_model.prompts import ChatPrompt, Style


class UnreadReplyError(UpstreamError):
    """The reply lacks an answer or a confidence.

    `answer` is the one that it did give, if any. `unmatched` is what it gave in place of an option.
    """

    def __init__(self, cause: Cause, message: str, answer: str | None = None, unmatched: str | None = None) -> None:
        super().__init__(cause, message)
        self.answer = answer
        self.unmatched = unmatched


@dataclass(frozen=True, slots=True)
class ChatModel:
    """A main model, and how it is asked. `stamped_as` is its name with whatever makes it another model."""

    upstream: Upstream[MainModel]
    style: Style
    stamped_as: str

    def judges(self, task: Task) -> bool:
        """Only a judge is shown images."""
        return self.style.judges and (not task.options or bool(task.images))

    async def answer(self, prompt: ChatPrompt, task: Task, temperature: float = 0.0) -> Statement:
        """Its own answer to the task, with its confidence."""
        completion = await self.reply_to(prompt, temperature)
        if prompt.schema and (structured := read_json_statement(completion.text, task)):
            return structured
        text = _whole_lines(completion)
        said = read_statement(text, task, self.style.scale)
        if said.answer is None:
            raise self.unread(completion, "answer", unmatched=read_unmatched(text) if task.options else None)
        if said.confidence is None:
            raise self.unread(completion, "confidence", answer=said.answer)
        return said

    async def reply_to(self, prompt: ChatPrompt, temperature: float = 0.0) -> Completion:
        settings = Settings(temperature, prompt.reply_start, prompt.prompt.fixed, prompt.schema, prompt.more_tokens)
        completion = await self.upstream.guard.call(lambda: self.upstream.adapter.complete(prompt.messages, settings))
        if completion.refused:
            raise UpstreamError(Cause.REFUSED, "the model or its content filter declined to answer")
        return completion

    def read_follow_up(self, completion: Completion, task: Task, proposed: str) -> FollowUp:
        """Its confidence in a proposed answer, or its objection to it. Raises why it has neither."""
        if self.style.scale == "unit" and (structured := read_json_verdict(completion.text)):
            return structured
        reply = read_follow_up(_whole_lines(completion), task, proposed, self.style.scale)
        if not reply.understood:
            raise UnreadReplyError(Cause.UNREADABLE, "the words beside the confidence are not understood as agreement")
        if reply.confidence is None and reply.objection is None:
            raise self.unread(completion, "confidence")
        return reply

    def unread(
        self, completion: Completion, missing: str, *, answer: str | None = None, unmatched: str | None = None
    ) -> DemurError:
        if completion.context_full:
            reason = f"its {completion.usage.input_tokens} tokens leave no room for the reply"
            return PromptTooLongError(self.upstream.model, reason)
        if completion.truncated:
            message = f"the reply hit its token limit before the {missing} (profile.max_tokens)"
            return UnreadReplyError(Cause.TRUNCATED, message, answer)
        return UnreadReplyError(Cause.UNREADABLE, f"the reply states no clear {missing}", answer, unmatched)


def _whole_lines(completion: Completion) -> str:
    """The last line of a cut-off reply can't be trusted: "0.9" may be what is left of "0.95"."""
    return completion.text.rpartition("\n")[0] if completion.truncated else completion.text

"""One call to a main model, read into a statement."""

from dataclasses import dataclass

from demur.core.errors import UpstreamError
from demur.core.evidence import Statement
from demur.core.failures import Cause
from demur.core.task import Task
from demur.models.base import Completion, MainModel, Settings
from demur.models.upstream import Upstream
from demur.reading.replies import FollowUp, read_follow_up, read_statement
from demur.signals.main_model.prompts import ChatPrompt, Style


class UnreadReplyError(UpstreamError):
    """The reply lacks an answer or a confidence. `answer` is the one that it did give, if any."""

    def __init__(self, completion: Completion, missing: str, answer: str | None = None) -> None:
        if completion.truncated:
            super().__init__(
                Cause.TRUNCATED, f"the reply hit its token limit before the {missing} (profile.max_tokens)"
            )
        else:
            super().__init__(Cause.UNREADABLE, f"the reply states no clear {missing}")
        self.answer = answer


@dataclass(frozen=True, slots=True)
class ChatModel:
    """A main model, and how it is asked. `stamped_as` is its name with whatever makes it another model."""

    upstream: Upstream[MainModel]
    style: Style
    stamped_as: str

    async def answer(self, prompt: ChatPrompt, task: Task, temperature: float = 0.0) -> Statement:
        """Its own answer to the task, with its confidence."""
        completion = await self._complete(prompt, temperature)
        said = read_statement(_whole_lines(completion), task, self.style.scale)
        if said.confidence is None:
            raise UnreadReplyError(completion, "answer" if said.answer is None else "confidence", said.answer)
        return said

    async def follow_up(self, prompt: ChatPrompt, task: Task, proposed: str) -> FollowUp:
        """Its confidence in a proposed answer, or its objection to it."""
        completion = await self._complete(prompt, 0.0)
        reply = read_follow_up(_whole_lines(completion), task, proposed, self.style.scale)
        if not reply.understood:
            raise UpstreamError(Cause.UNREADABLE, "the words around the confidence are not understood, and may object")
        if reply.confidence is None and reply.objection is None:
            raise UnreadReplyError(completion, "confidence")
        return reply

    async def _complete(self, prompt: ChatPrompt, temperature: float) -> Completion:
        settings = Settings(temperature, prompt.reply_start, shared_prefix=prompt.prompt.fixed)
        completion = await self.upstream.guard.call(lambda: self.upstream.adapter.complete(prompt.messages, settings))
        if completion.refused:
            raise UpstreamError(Cause.REFUSED, "the model or its content filter declined to answer")
        return completion


def _whole_lines(completion: Completion) -> str:
    """The last line of a cut-off reply can't be trusted: "0.9" may be what is left of "0.95"."""
    return completion.text.rpartition("\n")[0] if completion.truncated else completion.text

"""One call to one upstream, read into a signal."""

from typing import Annotated

from pydantic import Field

from demur.core.errors import UpstreamError
from demur.core.evidence import Cause, Statement
from demur.core.task import Task
from demur.core.validation import Probability
from demur.models.base import Completion
from demur.reading import replies
from demur.reading.confidences import Scale
from demur.scoring.cache import Signal


class Distribution(Signal):
    probabilities: Annotated[dict[str, Probability], Field(min_length=2)]


class Heard(Signal):
    """What a main model's reply came to."""

    answer: str | None
    confidence: Probability | None
    objection: str | None = None
    truncated: bool = False

    def may_be_kept(self, *, with_text: bool) -> bool:
        failed = self.confidence is None and self.objection is None
        return not failed and (with_text or len(self.answer or "") <= 1)

    def statement(self) -> Statement:
        """The answer with its confidence, or the reason that there is none."""
        if self.confidence is not None:
            return Statement(self.answer, self.confidence)
        missing = "answer" if self.answer is None else "confidence"
        if self.truncated:
            raise UpstreamError(
                Cause.TRUNCATED, f"the reply hit its token limit before the {missing} (profile.max_tokens)"
            )
        raise UpstreamError(Cause.UNREADABLE, f"the reply states no clear {missing}")


def hear(completion: Completion, question: Task, scale: Scale, proposed: str | None = None) -> Heard:
    """Read a model's own answer or, with a `proposed` one, its reply about that."""
    if completion.refused:
        raise UpstreamError(Cause.REFUSED, "the model or its content filter declined to answer")
    # The last line of a cut-off reply can't be trusted: "0.9" may be what is left of "0.95".
    text = completion.text.rpartition("\n")[0] if completion.truncated else completion.text
    if proposed is None:
        said = replies.read_statement(text, question, scale)
        return Heard(answer=said.answer, confidence=said.confidence, truncated=completion.truncated)
    reply = replies.read_follow_up(text, question, proposed, scale)
    return Heard(answer="", confidence=reply.confidence, objection=reply.objection, truncated=completion.truncated)

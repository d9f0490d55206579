"""A checker that runs in this process. PyTorch is imported when the model loads, and not on the event loop."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from demur.core.errors import ConfigError, DemurError, UpstreamError
from demur.core.failures import Cause
from demur.models.checker import Encoder, Entailment, Pair
from demur.models.embedded import LOADING, require_extra
from demur.runtime.fairness import current_caller

if TYPE_CHECKING:
    from demur.models.embedded.classifier import Classifier, Encoded

logger = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass(eq=False)
class _Request:
    """One call of `judge`. `waiting` holds the indices of the pairs that are yet to run, the shortest first."""

    pairs: "list[Encoded]"
    outcome: asyncio.Future[list[Entailment]]
    waiting: deque[int] = field(init=False)
    results: dict[int, Entailment] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.waiting = deque(sorted(range(len(self.pairs)), key=self.length_of))

    def length_of(self, index: int) -> int:
        return len(self.pairs[index])

    def record(self, index: int, result: Entailment) -> None:
        self.results[index] = result
        if len(self.results) == len(self.pairs) and not self.outcome.done():
            self.outcome.set_result([self.results[each] for each in range(len(self.pairs))])


_Batch = list[tuple[_Request, int]]


class EmbeddedChecker:
    """Any NLI model from the Hugging Face hub or a folder. It loads at the first `load`, `check` or `judge`.

    Work goes to the model's thread one batch at a time. Callers take turns to fill a batch, and so do one caller's
    requests. So neither many requests nor a large one can starve another, and a cancelled one stops.
    """

    def __init__(self, encoder: Encoder, thread: ThreadPoolExecutor | None = None) -> None:
        self._encoder = encoder
        self._classifier: Classifier | None = None
        self._thread = thread or ThreadPoolExecutor(1, thread_name_prefix="checker")
        self._requests: dict[str, deque[_Request]] = {}  # by their caller, in the order of the callers' turns
        self._draining: asyncio.Task[None] | None = None

    def close(self) -> None:
        self._thread.shutdown(wait=False)

    def load(self) -> None:
        """Load the model now, and block until it is ready."""
        self._thread.submit(self._load).result()

    async def check(self) -> None:
        await self._loaded()

    async def judge(self, pairs: Sequence[Pair]) -> Sequence[Entailment]:
        if not pairs:
            return []
        classifier = await self._loaded()
        request = _Request(await self._step(classifier.encode, pairs), asyncio.get_running_loop().create_future())
        self._requests.setdefault(current_caller.get(), deque()).append(request)
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain(classifier))
        return await request.outcome

    async def _loaded(self) -> "Classifier":
        return self._classifier or await self._step(self._load)

    def _load(self) -> "Classifier":
        """There is one thread, so callers that come together load the model once."""
        if self._classifier is None:
            require_extra("An embedded checker")
            name = self._encoder.name
            logger.info("Loading %s. The first run downloads it.", name)
            try:
                with LOADING:
                    from demur.models.embedded.classifier import Classifier

                    self._classifier = Classifier(self._encoder)
            except (OSError, ValueError) as error:
                raise ConfigError(
                    f"the checker {name!r} could not be loaded. "
                    f"Name an NLI model on the Hugging Face hub, or a folder that holds one. ({error})"
                ) from None
            logger.info("%s runs on %s in %s.", name, self._classifier.device, self._classifier.precision)
        return self._classifier

    async def _drain(self, classifier: "Classifier") -> None:
        while batch := self._next_batch(classifier.step_tokens):
            await self._serve(classifier, batch)
            # The turn passes only now, so that requests which came during this batch are ahead of its owner.
            owner = next(iter(self._requests))
            self._requests[owner] = self._requests.pop(owner)
            self._requests[owner].rotate(-1)

    def _next_batch(self, max_tokens: int) -> _Batch:
        """The next pairs of the request whose turn it is, then those of others while they fit with their padding."""
        due = {
            caller: deque(each for each in requests if each.waiting and not each.outcome.done())
            for caller, requests in self._requests.items()
        }
        self._requests = {caller: requests for caller, requests in due.items() if requests}
        batch: _Batch = []
        longest = 0
        for request in chain.from_iterable(self._requests.values()):
            while request.waiting:
                padded_length = max(longest, request.length_of(request.waiting[0]))
                if batch and padded_length * (len(batch) + 1) > max_tokens:
                    break
                batch.append((request, request.waiting.popleft()))
                longest = padded_length
        return batch

    async def _serve(self, classifier: "Classifier", batch: _Batch) -> None:
        try:
            results = await self._step(classifier.classify, [request.pairs[index] for request, index in batch])
        except UpstreamError as error:
            owners = list(dict.fromkeys(request for request, _ in batch))
            if len(owners) > 1:
                # One pair may be to blame, so each request gets a try without the others.
                for owner in owners:
                    await self._serve(classifier, [(request, index) for request, index in batch if request is owner])
            elif not owners[0].outcome.done():
                owners[0].outcome.set_exception(error)
        else:
            for (request, index), result in zip(batch, results, strict=True):
                request.record(index, result)

    async def _step(self, work: Callable[..., T], *arguments: object) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)
        except DemurError:
            raise
        except Exception as error:
            raise UpstreamError(Cause.SERVER_ERROR, f"the embedded checker failed: {error}") from error

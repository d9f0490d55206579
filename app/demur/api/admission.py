"""How much each key may have under way in one process: requests, bytes of their bodies, and work for the processor."""

from contextlib import AsyncExitStack

from starlette.types import Scope

from demur.config import Config
from demur.core.errors import UnavailableError
from demur.runtime.fairness import Shares, Turnstile

# Bodies take several times their size once parsed, so their total is bounded as well as their number.
MAX_BODY_BYTES_IN_FLIGHT = 32 * 2**20
# A body up to this size gets through even then.
SMALL_BODY_BYTES = 2**14

_SCOPE_KEY = "demur.place"


class Place:
    """What one request holds of its key's share. The edge gives it back when the reply has ended, however late."""

    def __init__(self, caller: str, body_bytes: Shares) -> None:
        self.held = AsyncExitStack()
        self._caller = caller
        self._body_bytes = body_bytes
        self._carried = 0
        self.held.callback(lambda: body_bytes.give_back(caller, self._carried))

    @staticmethod
    def of(scope: Scope) -> "Place | None":
        return scope.get(_SCOPE_KEY)

    def carry(self, size: int) -> None:
        """Count some more of the body."""
        if self._carried + size > SMALL_BODY_BYTES and not self._body_bytes.has_room(self._caller, size):
            raise _overload("large requests")
        self._body_bytes.take(self._caller, size)
        self._carried += size


class Admission:
    def __init__(self, config: Config) -> None:
        self._requests = Shares(config.max_requests, config.reserved_of(config.max_requests))
        self._body_bytes = Shares(MAX_BODY_BYTES_IN_FLIGHT, config.reserved_of(MAX_BODY_BYTES_IN_FLIGHT))
        self._turnstile = Turnstile(is_shared=len(config.keys) > 1)

    async def let_in(self, caller: str, scope: Scope) -> None:
        if not self._requests.has_room(caller):
            raise _overload("requests")
        place = scope[_SCOPE_KEY] = Place(caller, self._body_bytes)
        self._requests.take(caller)
        place.held.callback(self._requests.give_back, caller)
        await place.held.enter_async_context(self._turnstile.through(caller))


def _overload(what: str) -> UnavailableError:
    message = f"Demur has as many {what} under way as it takes from one key. Try again."
    return UnavailableError(message, reason="overload")

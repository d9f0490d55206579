"""How much each key may have under way in one process: requests, bytes of their bodies, and work for the processor."""

from starlette.types import Scope

from demur.config import Config
from demur.core.errors import UnavailableError
from demur.runtime.fairness import Shares, Turnstile

# Bodies take several times their size once parsed, so their total is bounded as well as their number.
MAX_BODY_BYTES_IN_FLIGHT = 32 * 2**20
# A body up to this size gets through even then.
SMALL_BODY_BYTES = 2**14
MAX_ITEMS_TO_START = 8192

_SCOPE_KEY = "demur.place"


class Admission:
    def __init__(self, config: Config) -> None:
        self.requests = Shares(config.max_requests, config.reserved_of(config.max_requests))
        self.body_bytes = Shares(MAX_BODY_BYTES_IN_FLIGHT, config.reserved_of(MAX_BODY_BYTES_IN_FLIGHT))
        self.turnstile = Turnstile() if len(config.keys) > 1 else None


class Place:
    """One request's part of its key's share. The edge gives it back when the reply has ended, however long it was."""

    def __init__(self, admission: Admission, caller: str) -> None:
        self._admission = admission
        self._caller = caller
        self._body_bytes = 0

    @classmethod
    def take(cls, admission: Admission, caller: str, scope: Scope) -> "Place":
        if not admission.requests.has_room(caller):
            raise _overload("requests")
        admission.requests.take(caller)
        place = scope[_SCOPE_KEY] = cls(admission, caller)
        return place

    @staticmethod
    def of(scope: Scope) -> "Place | None":
        return scope.get(_SCOPE_KEY)

    async def start(self, items: int) -> None:
        """Wait for the processor's turn to come to this key."""
        if turnstile := self._admission.turnstile:
            if turnstile.queued[self._caller] + items > MAX_ITEMS_TO_START:
                raise _overload("items")
            await turnstile.pass_through(self._caller, items)

    def carry(self, size: int) -> None:
        """Count some more of the body."""
        shares = self._admission.body_bytes
        if self._body_bytes + size > SMALL_BODY_BYTES and not shares.has_room(self._caller, size):
            raise _overload("large requests")
        shares.take(self._caller, size)
        self._body_bytes += size

    def give_back(self) -> None:
        self._admission.requests.give_back(self._caller)
        self._admission.body_bytes.give_back(self._caller, self._body_bytes)


def _overload(what: str) -> UnavailableError:
    return UnavailableError(
        f"Demur has as many {what} under way as it takes from one key. Try again.", reason="overload"
    )

"""The ledger for an event loop: every call has a deadline, and decisions that arrive together share a commit."""

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Concatenate, NoReturn, ParamSpec, TypeVar

import sqlalchemy as sa

from demur.config import Config, LedgerConfig
from demur.core.decision import Decision
from demur.core.errors import ConflictError, UnavailableError
from demur.ledger import closing, decisions, idempotency, recording
from demur.ledger.database import CONNECTIONS, TIMEOUT_S, Database, ping
from demur.ledger.idempotency import Reservation
from demur.runtime.batching import Batcher

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

_DAY_S = 86_400
_EXPIRY_INTERVAL_S = 60
_MAX_COMMIT = 256
# When the ledger comes back, a retry can reach it a moment before the release of the request that failed.
_RELEASE_GRACE_S = 0.25
_RELEASE_RETRY_S = 0.05
_SCRUB_RETRY_S = 1


class _Chore:
    """Work that is tried in the background until it is done."""

    def __init__(self, attempt: Callable[[], Awaitable[bool]], pause_s: float) -> None:
        self._attempt = attempt
        self._pause_s = pause_s
        self._wanted = False
        self._task: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._wanted = True
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._keep_trying())

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    async def _keep_trying(self) -> None:
        while self._wanted:
            self._wanted = False
            with suppress(UnavailableError):
                if await self._attempt():
                    continue
            self._wanted = True
            await asyncio.sleep(self._pause_s)


class Ledger:
    def __init__(self, database: Database, timeout_s: float = TIMEOUT_S) -> None:
        self._database = database
        self._timeout_s = min(timeout_s, TIMEOUT_S)
        self._threads = ThreadPoolExecutor(CONNECTIONS, thread_name_prefix="ledger")
        self._idle_threads = asyncio.Semaphore(CONNECTIONS)
        self._commits = Batcher[recording.Entry, bool](
            lambda entries: self.write(recording.record, entries), _MAX_COMMIT, in_turn=True
        )
        self._ended: dict[str, Reservation] = {}
        self._reservations = Batcher[Reservation, dict[int, Decision]](
            lambda wanted: self.write(idempotency.reserve, wanted, set(self._ended)), _MAX_COMMIT, in_turn=True
        )
        self._pings = Batcher[None, None](self._ping_for, _MAX_COMMIT, in_turn=True)
        self._releasing = _Chore(self._release_ended, _RELEASE_RETRY_S)
        self._scrubbing = _Chore(lambda: self._run(database.scrub), _SCRUB_RETRY_S)
        self._vacuuming = _Chore(lambda: asyncio.to_thread(database.vacuum), _EXPIRY_INTERVAL_S)

    def close(self) -> None:
        self._releasing.stop()
        self._scrubbing.stop()
        self._vacuuming.stop()
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._database.close()

    async def read(self, operation: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(lambda: self._database.read(operation, *args, **kwargs))

    async def write(
        self, operation: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """A write whose caller has given up by the time that it gets its turn is not made."""
        given_up = threading.Event()

        def unless_given_up(connection: sa.Connection) -> T:
            result = operation(connection, *args, **kwargs)
            if given_up.is_set():
                raise TimeoutError
            return result

        try:
            return await self._run(lambda: self._database.write(unless_given_up))
        finally:
            given_up.set()

    async def check(self) -> None:
        """Fail unless a decision could be stored now. Checks that arrive together share a write."""
        await self._pings.submit(None)

    async def reserve(self, reservation: Reservation) -> dict[int, Decision]:
        """Hold a key, and give the decisions that an earlier try has made."""
        try:
            return await self._reservations.submit(reservation)
        except ConflictError:
            await asyncio.sleep(_RELEASE_GRACE_S)
            return await self._reservations.submit(reservation)

    def release(self, reservation: Reservation) -> None:
        """Free what a request still holds of its key, as soon as the ledger allows."""
        self._ended[reservation.token] = reservation
        self._releasing.start()

    async def record(self, entry: recording.Entry) -> None:
        if not await self._commits.submit(entry):
            raise UnavailableError("A retry took over this request's Idempotency-Key. Try again for its decision.")

    async def scrub(self) -> bool:
        """Whether deleted text has left the ledger's files. If not, it goes as soon as it can."""
        with suppress(UnavailableError):
            if await self._run(self._database.scrub):
                return True
        self._scrubbing.start()
        return False

    def vacuum_later(self) -> None:
        self._vacuuming.start()

    async def _keep_expiring(self, config: LedgerConfig) -> NoReturn:
        text_days = config.text_retention_days if config.store_text else 0
        interval = min(_EXPIRY_INTERVAL_S, _DAY_S * min(config.retention_days, text_days or 1) / 2)
        await self.scrub()  # the last process may have stopped before it could
        while True:
            now = time.time()
            text_before = None if text_days is None else now - text_days * _DAY_S
            try:
                expired = await self.write(decisions.expire, now - config.retention_days * _DAY_S, text_before)
                if expired:
                    await self.scrub()
            except UnavailableError:
                expired = 0
            await asyncio.sleep(0.1 if expired == decisions.EXPIRED_AT_ONCE else max(0.1, interval))

    async def keep_house(self, config: Config) -> None:
        """Expire what is due, until cancelled."""
        await asyncio.gather(self._keep_expiring(config.ledger), self._keep_expiring_reviews(config))

    async def _keep_expiring_reviews(self, config: Config) -> None:
        if config.review.expire_days is None:
            return
        lifetime_s = config.review.expire_days * _DAY_S
        while True:
            try:
                expired = await self.write(closing.expire, time.time() - lifetime_s, config.destinations_of)
            except UnavailableError:
                expired = 0
            is_behind = expired == closing.CLOSED_AT_ONCE
            await asyncio.sleep(0.1 if is_behind else max(0.1, min(_EXPIRY_INTERVAL_S, lifetime_s / 2)))

    async def _ping_for(self, checks: list[None]) -> list[None]:
        await self.write(ping)
        return checks

    async def _release_ended(self) -> bool:
        now = time.time()
        self._ended = {token: each for token, each in self._ended.items() if each.until > now}
        releasing = list(self._ended.values())[:_MAX_COMMIT]
        await self.write(idempotency.release, releasing)
        for each in releasing:
            del self._ended[each.token]
        return not self._ended

    async def _run(self, work: Callable[[], T]) -> T:
        try:
            async with asyncio.timeout(self._timeout_s):
                # Waiting here, not in the pool's own queue, lets go of calls that time out while the database hangs.
                await self._idle_threads.acquire()
                running = asyncio.get_running_loop().run_in_executor(self._threads, work)
                running.add_done_callback(self._free_thread)
                return await asyncio.shield(running)
        except TimeoutError:
            logger.error("The ledger gave no reply in %g s.", self._timeout_s)
            raise UnavailableError("The ledger gave no reply in time. Try again.", reason="ledger") from None

    def _free_thread(self, finished: asyncio.Future[T]) -> None:
        self._idle_threads.release()
        if not finished.cancelled():
            finished.exception()  # its caller may have gone, and asyncio would log it as unheeded

"""The ledger for an event loop: every call has a deadline, and decisions that arrive together share a commit."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Concatenate, NoReturn, ParamSpec, TypeVar

import sqlalchemy as sa

from demur.config import LedgerConfig
from demur.core.errors import UnavailableError
from demur.ledger import decisions
from demur.ledger.database import CONNECTIONS, TIMEOUT_S, Database
from demur.runtime.batching import Batcher

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

_DAY_S = 86_400
_EXPIRY_INTERVAL_S = 60
_MAX_COMMIT = 256


class Ledger:
    def __init__(self, database: Database, timeout_s: float = TIMEOUT_S) -> None:
        self._database = database
        self._timeout_s = min(timeout_s, TIMEOUT_S)
        self._threads = ThreadPoolExecutor(CONNECTIONS, thread_name_prefix="ledger")
        self._idle_threads = asyncio.Semaphore(CONNECTIONS)
        self._commits = Batcher[decisions.Entry, bool](
            lambda entries: self.write(decisions.record, entries), _MAX_COMMIT, in_turn=True
        )

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._database.close()

    async def read(self, operation: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(lambda: self._database.read(operation, *args, **kwargs))

    async def write(
        self, operation: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._run(lambda: self._database.write(operation, *args, **kwargs))

    async def record(self, entry: decisions.Entry) -> None:
        if not await self._commits.submit(entry):
            raise UnavailableError("A retry took over this request's Idempotency-Key. Try again for its decision.")

    async def scrub(self) -> None:
        await self._run(self._database.scrub)

    async def keep_expiring(self, config: LedgerConfig) -> NoReturn:
        text_days = config.text_retention_days if config.store_text else 0
        interval = min(_EXPIRY_INTERVAL_S, _DAY_S * min(config.retention_days, text_days or 1) / 2)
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

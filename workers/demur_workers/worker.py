"""Runs the keeper, the couriers and the monitor until it is told to stop."""

import asyncio
import logging
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, aclosing, closing, contextmanager, suppress

from prometheus_client import CollectorRegistry, Gauge, start_http_server

from demur.config import Config
from demur.core.errors import ConfigError, UnavailableError
from demur.guarantee.keeper import Keeper
from demur.ledger.asynchronous import Ledger
from demur.ledger.database import Database
from demur_workers.delivery import Courier
from demur_workers.destinations import open_destination
from demur_workers.monitor import Monitor

logger = logging.getLogger(__name__)

POLL_S = 0.5
_KEEP_BESIDE_A_GATEWAY_S = 5


async def work(config: Config, host: str, port: int, monitor_interval_s: float) -> None:
    monitor, database, registry = Monitor(config), Database(config), CollectorRegistry()
    keeper, stopping = Keeper(config, database), asyncio.Event()
    registry.register(monitor)
    last_look = Gauge("demur_monitor_last_look_seconds", "When the monitor last read the ledger.", registry=registry)

    def look() -> None:
        keeper.keep()
        database.read(monitor.look)
        last_look.set_to_current_time()

    async with AsyncExitStack() as exits:
        ledger = exits.enter_context(closing(Ledger(database)))
        couriers = [await _open_courier(config, name, ledger, exits) for name in config.destinations]
        try:
            start_http_server(port, host, registry)
        except OSError as error:
            logger.warning("No metrics from this worker: port %d: %s. Give each its own --port.", port, error.strerror)
        for stop in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop, stopping.set)
        logger.info("Delivering to %d destinations, and watching %d models.", len(couriers), len(config.models))
        await _run(look, monitor_interval_s, couriers, stopping)


@contextmanager
def beside_a_gateway(config: Config) -> Iterator[None]:
    """Keep the guarantees and deliver events from a thread, until the block ends. It serves no metrics."""
    database = Database(config)
    keeper, stopping, loop = Keeper(config, database), asyncio.Event(), asyncio.new_event_loop()

    async def jobs() -> None:
        async with AsyncExitStack() as exits:
            ledger, couriers = exits.enter_context(closing(Ledger(database))), []
            for name in config.destinations:
                try:
                    couriers.append(await _open_courier(config, name, ledger, exits))
                except ConfigError as error:  # its secret may have been given to a worker alone
                    logger.warning("Events for %s are left to demur-worker: %s", name, error)
            await _run(keeper.keep, _KEEP_BESIDE_A_GATEWAY_S, couriers, stopping)

    thread = threading.Thread(target=loop.run_until_complete, args=[jobs()], name="worker", daemon=True)
    thread.start()
    try:
        yield
    finally:
        loop.call_soon_threadsafe(stopping.set)
        thread.join()
        loop.close()


async def _open_courier(config: Config, name: str, ledger: Ledger, exits: AsyncExitStack) -> Courier:
    destination = await exits.enter_async_context(aclosing(open_destination(config, name)))
    return Courier(ledger, name, config, destination)


async def _run(look: Callable[[], None], interval_s: float, couriers: list[Courier], stopping: asyncio.Event) -> None:
    async def look_once() -> bool:
        await asyncio.to_thread(look)  # it may take longer than a request is allowed to
        return False

    deliveries = (_repeat(each.deliver_due, POLL_S, stopping) for each in couriers)
    await asyncio.gather(_repeat(look_once, interval_s, stopping), *deliveries)


async def _repeat(step: Callable[[], Awaitable[bool]], pause_s: float, stopping: asyncio.Event) -> None:
    """Take steps until one finds nothing more to do, then pause. A ledger that is away is waited for."""
    while not stopping.is_set():
        try:
            if await step():
                continue
        except UnavailableError:
            pass
        except Exception:  # a fault in the monitor must not stop deliveries, nor one destination another
            logger.exception("A step failed, and will be tried again.")
        with suppress(TimeoutError):
            await asyncio.wait_for(stopping.wait(), pause_s)

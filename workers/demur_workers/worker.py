"""Runs the couriers and the monitor until it is told to stop."""

import asyncio
import logging
import signal
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, aclosing, suppress

from prometheus_client import CollectorRegistry, Gauge, start_http_server

from demur.config import Config
from demur.core.errors import UnavailableError
from demur.ledger.asynchronous import Ledger
from demur.ledger.database import Database
from demur_workers.delivery import Courier
from demur_workers.destinations import open_destination
from demur_workers.monitor import Monitor

logger = logging.getLogger(__name__)

POLL_S = 0.5


async def work(config: Config, host: str, port: int, monitor_interval_s: float) -> None:
    monitor, database, registry = Monitor(config), Database(config), CollectorRegistry()
    ledger, stopping = Ledger(database), asyncio.Event()
    registry.register(monitor)
    last_look = Gauge("demur_monitor_last_look_seconds", "When the monitor last read the ledger.", registry=registry)

    async def look() -> bool:
        await asyncio.to_thread(database.read, monitor.look)  # it may take longer than a request is allowed to
        last_look.set_to_current_time()
        return False

    async def repeat(step: Callable[[], Awaitable[bool]], pause_s: float) -> None:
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

    async with AsyncExitStack() as exits:
        exits.callback(ledger.close)
        couriers = [
            Courier(ledger, name, settings, await exits.enter_async_context(aclosing(open_destination(config, name))))
            for name, settings in config.destinations.items()
        ]
        try:
            start_http_server(port, host, registry)
        except OSError as error:
            logger.warning("No metrics from this worker: port %d: %s. Give each its own --port.", port, error.strerror)
        for stop in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop, stopping.set)
        logger.info("Delivering to %d destinations, and watching %d models.", len(couriers), len(config.models))
        await asyncio.gather(repeat(look, monitor_interval_s), *(repeat(each.deliver_due, POLL_S) for each in couriers))

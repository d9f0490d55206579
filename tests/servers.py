"""Starts what tests talk to, on loopback, and stops it again."""

import socket
import subprocess
import threading
import time
from contextlib import contextmanager

import anyio.from_thread
import httpx
import uvicorn
from aiohttp import web


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    give_up, pause = time.monotonic() + seconds, 0.005
    while not (result := condition()):
        assert time.monotonic() < give_up, "gave up waiting"
        time.sleep(pause := min(1.3 * pause, 0.2))
    return result


def answers(url):
    try:
        return httpx.get(url).is_success
    except httpx.TransportError:
        return False


@contextmanager
def serving(app, port=0):
    """Serve an ASGI application from a thread, and give its address."""
    server = uvicorn.Server(uvicorn.Config(app, port=port, log_level="critical", timeout_graceful_shutdown=0))
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    wait_until(lambda: server.started or not thread.is_alive())
    try:
        yield f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def serving_aiohttp(create):
    """Serve the aiohttp application that a coroutine makes, and give its address."""
    with anyio.from_thread.start_blocking_portal() as portal:
        runner = web.AppRunner(portal.call(create), handler_cancellation=True)
        portal.call(runner.setup)
        portal.call(lambda: web.TCPSite(runner, "127.0.0.1", 0).start())
        try:
            yield f"http://127.0.0.1:{runner.addresses[0][1]}"
        finally:
            portal.call(runner.cleanup)


@contextmanager
def running(command, ready, **options):
    """Run a program until the block ends. `ready` is an address that must answer, or a condition."""
    with subprocess.Popen([str(part) for part in command], **options) as process:
        try:
            wait_until(lambda: process.poll() is not None or (ready() if callable(ready) else answers(ready)))
            assert process.poll() is None, f"{command[0]} exited with {process.returncode}"
            yield process
        finally:
            process.terminate()

"""Servers on loopback, each in a process of its own."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

STAND_INS = """
[surrogates.open]
kind = "vllm"
url = "{url}"
model = "stand-in"
[models.main]
provider = "openai"
base_url = "{url}/v1"
"""


@dataclass(frozen=True)
class Server:
    url: str
    pid: int
    start_up_s: float


def server(*arguments: str, **environment: str) -> AbstractContextManager[Server]:
    return program([sys.executable, "-m", *arguments], "/readyz", environment)


@contextmanager
def program(command: list[str], ready: str, environment: dict[str, str]) -> Iterator[Server]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command, started = [*command, "--port", str(port)], time.perf_counter()
    with (
        subprocess.Popen(
            command, env=os.environ | environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process,
        httpx.Client() as client,
    ):
        url = f"http://127.0.0.1:{port}"
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    if client.get(f"{url}{ready}").is_success:
                        break
                time.sleep(0.02)
            else:
                raise RuntimeError(f"{' '.join(command)} stopped: run it to see why")
            yield Server(url, process.pid, time.perf_counter() - started)
        finally:
            process.kill()


@contextmanager
def demur(config: str, *arguments: str, **environment: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "demur.toml").write_text(config)
        with server("demur", "serve", "--config", str(path), *arguments, **environment) as gateway:
            yield gateway


def stand_in(name: str, **environment: str) -> AbstractContextManager[Server]:
    return server("uvicorn", "--log-level", "error", f"bench.stand_ins:{name}", **environment)


def memory_mb(running: Server, kind: str = "VmRSS") -> float:
    return int(re.findall(rf"{kind}:\s*(\d+)", Path(f"/proc/{running.pid}/status").read_text())[0]) / 1024


def processor_s(running: Server) -> float:
    """The time that all its threads have had so far, in its own code and in the kernel."""
    fields = Path(f"/proc/{running.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

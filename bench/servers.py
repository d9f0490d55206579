"""Servers on loopback, each in a process of its own."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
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


@contextmanager
def server(*command, **environment):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command, started = [sys.executable, "-m", *command, "--port", str(port)], time.perf_counter()
    with (
        subprocess.Popen(command, env=os.environ | environment, stderr=subprocess.DEVNULL) as process,
        httpx.Client() as client,
    ):
        process.url = f"http://127.0.0.1:{port}"
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    if client.get(f"{process.url}/readyz").is_success:
                        break
                time.sleep(0.02)
            else:
                raise RuntimeError(f"{' '.join(command)} stopped: run it to see why")
            process.start_up_s = time.perf_counter() - started
            yield process
        finally:
            process.kill()


@contextmanager
def demur(config, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "demur.toml").write_text(config)
        with server("demur", "serve", "--config", str(path), *arguments) as process:
            yield process


def stand_in(name, **environment):
    return server("uvicorn", "--log-level", "error", f"bench.stand_ins:{name}", **environment)


def memory_mb(process, kind="VmRSS"):
    return int(re.search(rf"{kind}:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024

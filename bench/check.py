"""Does `demur check` take time in step with its rows, and the same memory for any number?

    python -m bench.check

The checker is a stand-in that doubts every fourth claim, so that what is measured is the command's own work.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from aiohttp import web

from demur.models.checker import Entailment, heads_version

_SIZES = (1000, 10_000)
_FILLER = " ".join(f"Shop {number} opens at nine and sells lamps." for number in range(25))


async def judge(request: web.Request) -> web.Response:
    pairs = (await request.json())["pairs"]
    verdicts = [Entailment(0.01, 0.9) if "40 days" in str(each) else Entailment(0.99, 0.0) for each in pairs]
    return web.json_response({"entailments": list(map(asdict, verdicts)), "heads": heads_version()})


def write_log(path: Path, rows: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        for number in range(100, 100 + rows):
            row = {
                "user_input": f"When will order {number} arrive?",
                "retrieved_contexts": [f"Order {number} will arrive in 3 days.", _FILLER],
                "response": f"Order {number} will arrive in {3 if number % 4 else 40} days.",
            }
            print(json.dumps(row), file=file)


def measure(folder: Path, rows: int) -> str:
    write_log(folder / "log.jsonl", rows)
    outputs = ["--out", "out.jsonl", "--html", "page.html"]
    command = [sys.executable, "-m", "demur", "check", "log.jsonl", "--config", "demur.toml", *outputs]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = usage.ru_utime + usage.ru_stime
    return f"{rows} rows: status {status}, {seconds:.0f} s of CPU, {usage.ru_maxrss / 1024:.0f} MB at the peak"


async def main() -> None:
    app = web.Application()
    app.add_routes([web.post("/judge", judge)])
    await (runner := web.AppRunner(app, access_log=None)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    with tempfile.TemporaryDirectory() as name:
        settings = f'[checkers.nli]\nkind = "remote"\nurl = "http://127.0.0.1:{runner.addresses[0][1]}"\n'
        await asyncio.to_thread((Path(name) / "demur.toml").write_text, settings)
        for rows in _SIZES:
            print(await asyncio.to_thread(measure, Path(name), rows), flush=True)
    await runner.cleanup()


if __name__ == "__main__":
    asyncio.run(main())

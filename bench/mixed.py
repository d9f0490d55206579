"""Everything at once: two gateways on PostgreSQL, a flooding key, a slow model, refused prompts and kill -9.

    python -m bench.mixed postgresql://user@host/empty_database [--kills 100]

A well-behaved key must get no wrong cause, none of the other key's text, and lose no decision. It exits with 1 if not.
"""

import argparse
import asyncio
import itertools
import json
import math
import multiprocessing
import os
import random
import socket
import sys
import tempfile
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, redirect_stderr, suppress
from dataclasses import dataclass, field
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import aiohttp
import sqlalchemy as sa
from aiohttp import web

from bench.fairness import KEYS
from bench.servers import STAND_INS
from demur.cli.serve import serve
from demur.config import load_config
from demur.ledger import schema
from demur.ledger.database import Database

MODEL_DELAY_S = 0.5
TIMEOUT_S = 6
LOUD_TEXT = "loud-secret"
REFUSED_TEXT = f"refuse this {LOUD_TEXT}"
QUIET_PER_SECOND = 4
LOUD_CALLERS = 12

Json = dict[str, Any]

# Gateways are forked from a process that has done their imports, which would take most of the run's time.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(["demur.api.app", "demur.cli.serve", "aiohttp.web", "psycopg", "uvicorn"])


@dataclass
class Report:
    """All but `flood` and `shared_refusals` is about the well-behaved key."""

    decisions: dict[str, Json] = field(default_factory=dict)  # by question
    retries: Counter[str] = field(default_factory=Counter)
    wrong_causes: list[str] = field(default_factory=list)
    foreign_text: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)
    stored: int = 0
    flood: Counter[str] = field(default_factory=Counter)
    shared_refusals: int = 0  # calls to the surrogate that were refused with both keys' prompts in them

    @property
    def is_clean(self) -> bool:
        return not (self.wrong_causes or self.foreign_text or self.lost) and self.stored == len(self.decisions)


@asynccontextmanager
async def upstreams(report: Report) -> AsyncIterator[str]:
    """A model that is slow but well, and a surrogate that refuses a whole call for one prompt, and quotes it."""

    async def chat(_: web.Request) -> web.Response:
        await asyncio.sleep(MODEL_DELAY_S)
        message = {"role": "assistant", "content": "Answer: (C)\nConfidence: 0.9"}
        return web.json_response({"choices": [{"message": message, "finish_reason": "stop"}]})

    async def tokenize(request: web.Request) -> web.Response:
        return web.json_response({"tokens": list(map(ord, (await request.json())["prompt"]))})

    async def complete(request: web.Request) -> web.Response:
        given = (await request.json())["prompt"]
        prompts = [given] if isinstance(given, str) else given
        if any(REFUSED_TEXT in prompt for prompt in prompts):
            report.shared_refusals += any(LOUD_TEXT not in prompt for prompt in prompts)
            return web.json_response({"error": {"message": f"Cannot take {REFUSED_TEXT!r}"}}, status=400)
        letters = {f"token_id:{ord(letter)}": math.log(0.85 if letter == "C" else 0.05) for letter in "ABCD"}
        choices = [{"index": index, "logprobs": {"top_logprobs": [letters]}} for index in range(len(prompts))]
        return web.json_response({"choices": choices})

    app = web.Application()
    app.add_routes([web.post("/v1/chat/completions", chat), web.post("/v1/completions", complete)])
    app.add_routes([web.post("/tokenize", tokenize)])
    runner = web.AppRunner(app, handler_cancellation=True)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


class Gateway:
    """A process that is killed and started again. Callers go to it only while it is up, as behind a load balancer."""

    def __init__(self, config: Path, session: aiohttp.ClientSession) -> None:
        self.url: str | None = None
        self._config = config
        self._session = session
        self._process: BaseProcess | None = None

    async def start(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self._process = _processes.Process(target=_serve_quietly, args=(self._config, port))
        self._process.start()
        while self._process.is_alive():
            with suppress(aiohttp.ClientError):
                async with self._session.get(f"http://127.0.0.1:{port}/healthz", raise_for_status=True):
                    self.url = f"http://127.0.0.1:{port}"
                    return
            await asyncio.sleep(0.1)
        raise RuntimeError(f"A gateway stopped as it started, with status {self._process.exitcode}.")

    async def kill(self) -> None:
        self.url = None
        if self._process:
            self._process.kill()
            await asyncio.to_thread(self._process.join)


def _serve_quietly(config: Path, port: int) -> None:
    os.environ |= {"QUIET_KEY": "quiet", "LOUD_KEY": "loud"}
    with Path(os.devnull).open("w") as nowhere, redirect_stderr(nowhere):
        serve(config, port=port)


class Run:
    def __init__(self, gateways: list[Gateway], session: aiohttp.ClientSession, report: Report) -> None:
        self._gateways = gateways
        self._session = session
        self._report = report
        self._numbers = itertools.count()

    async def kill_under_load(self, kills: int) -> None:
        async with asyncio.TaskGroup() as callers:
            load = [callers.create_task(self._flood()) for _ in range(LOUD_CALLERS)]
            load.append(callers.create_task(self._keep_asking(callers)))
            await asyncio.sleep(TIMEOUT_S)  # so that the flood meets its deadline at least once
            for gateway in itertools.islice(itertools.cycle(self._gateways), kills):
                await asyncio.sleep(random.uniform(0, TIMEOUT_S * 2 / 3))
                await gateway.kill()
                await gateway.start()
            for task in load:  # the well-behaved key's questions that are under way go on to their end
                task.cancel()

    async def look_for_each_decision(self) -> None:
        for question, decision in self._report.decisions.items():
            status, stored = await self._call(self._any_url(), "quiet", f"/decisions/{decision['id']}")
            if status != 200 or (stored["question"], stored["confidence"]) != (question, decision["confidence"]):
                self._report.lost.append(decision["id"])

    async def _keep_asking(self, callers: asyncio.TaskGroup) -> None:
        while True:
            callers.create_task(self._ask_until_answered(f"Quiet {next(self._numbers)}?"))
            await asyncio.sleep(1 / QUIET_PER_SECOND)

    async def _ask_until_answered(self, question: str) -> None:
        for _ in range(10 * TIMEOUT_S):
            if (why := await self._try_once(question)) is None:
                return
            self._report.retries[why] += 1
            await asyncio.sleep(1)
        self._report.lost.append(question)

    async def _try_once(self, question: str) -> str | None:
        """Gives the reason to try again, if there is one. A refused prompt is sent in the same instant."""
        url = self._any_url()
        refused = self._call(url, "loud", "/score", _item(f"{REFUSED_TEXT} {next(self._numbers)}"))
        quiet = self._call(url, "quiet", "/score", _item(question), {"Idempotency-Key": question})
        (_, refusal), (status, reply) = await asyncio.gather(refused, quiet)
        self._report.flood[_outcome(refusal)] += 1
        if status == 200:
            self._report.decisions[question] = reply
        match _outcome(reply):
            case "accepted":
                return None
            case "no reply" | "HTTP 409" as why:  # its gateway was killed, and may have left the key claimed
                return why
            case "HTTP 503":  # one that blames a model has that cause as its outcome
                return str(reply["detail"])
        self._report.wrong_causes.append(json.dumps(reply))
        return None

    async def _flood(self) -> None:
        while True:
            items = [_item(f"{LOUD_TEXT} {next(self._numbers)}") for _ in range(64)]
            _, reply = await self._call(self._any_url(), "loud", "/score/batch", {"items": items})
            self._report.flood.update(_outcome(each.get("error", each)) for each in reply.get("results", [reply]))

    async def _call(
        self, url: str, key: str, path: str, body: Json | None = None, more: dict[str, str] | None = None
    ) -> tuple[int, Json]:
        method, headers = "POST" if body else "GET", {"Authorization": f"Bearer {key}", **(more or {})}
        try:
            async with self._session.request(method, url + path, json=body, headers=headers) as response:
                text = await response.text()
        except aiohttp.ClientError:
            return 0, {}
        if key == "quiet" and LOUD_TEXT in text:
            self._report.foreign_text.append(text)
        return response.status, json.loads(text)

    def _any_url(self) -> str:
        return random.choice([gateway.url for gateway in self._gateways if gateway.url])


def _item(question: str) -> Json:
    return {"question": question, "choices": list("wxyz"), "model": "main"}


def _outcome(reply: Json) -> str:
    if not reply:
        return "no reply"
    if reply.get("degraded"):
        return str(reply["degraded"][0]["cause"])
    return f"HTTP {reply['status']}" if "status" in reply else reply["reason"] or "accepted"


async def run(database_url: str, kills: int) -> Report:
    report = Report()
    async with AsyncExitStack() as exits:
        config = Path(exits.enter_context(tempfile.TemporaryDirectory())) / "demur.toml"
        models = STAND_INS.format(url=await exits.enter_async_context(upstreams(report)))
        top = f'database_url = "{database_url}"\ntimeout_s = {TIMEOUT_S}'
        config.write_text("\n".join([top, models, "max_concurrency = 16", KEYS]))
        session = await exits.enter_async_context(aiohttp.ClientSession())
        gateways = [Gateway(config, session), Gateway(config, session)]
        for gateway in gateways:
            exits.push_async_callback(gateway.kill)
        await asyncio.gather(*(gateway.start() for gateway in gateways))
        mixed = Run(gateways, session, report)
        await mixed.kill_under_load(kills)
        await mixed.look_for_each_decision()
        with closing(Database(load_config(config))) as ledger:
            count = sa.select(sa.func.count()).where(schema.decisions.c.caller == "quiet")
            report.stored = ledger.read(lambda connection: connection.execute(count).scalar_one())
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database_url")
    parser.add_argument("--kills", type=int, default=100)
    options = parser.parse_args()
    report = asyncio.run(run(options.database_url, options.kills))
    print(f"well-behaved key: {len(report.decisions)} decisions given, {report.stored} stored, {len(report.lost)} lost")
    print(f"  {len(report.wrong_causes)} wrong causes, {len(report.foreign_text)} replies with the other key's text")
    print(f"  tried again after: {dict(report.retries)}")
    print(f"flooding key: {dict(report.flood)}")
    print(f"refused calls to the surrogate that held both keys' prompts: {report.shared_refusals}")
    for example in (*report.wrong_causes[:3], *report.foreign_text[:3]):
        print(example)
    sys.exit(0 if report.is_clean else 1)


if __name__ == "__main__":
    main()

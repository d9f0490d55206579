"""Demur's own scoring path, with a judge whose replies are files and a checker whose verdicts are kept on disk."""

import hashlib
from collections.abc import AsyncIterator, Collection
from contextlib import aclosing, asynccontextmanager
from dataclasses import asdict
from pathlib import Path

from aiohttp import web

from demur.config import Config
from demur.guarantee.roster import Roster
from demur.models.checker import heads_version
from demur.models.checkers import JudgeRequest
from demur.runtime.telemetry import Telemetry
from demur.scoring.cache import SignalCache
from demur.scoring.catalogue import Catalogue
from demur.scoring.scorer import Scorer
from training.unseen import CachedChecker


class Recordings:
    """`requests/NAME.txt` is a prompt that Demur sent, and `replies/NAME.json` or `.txt` what a model said to it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.calls = 0
        self.unanswered: list[str] = []
        for name in ("requests", "replies"):
            (folder / name).mkdir(parents=True, exist_ok=True)

    def reply_to(self, prompt: str) -> str | None:
        """None where it has yet to be recorded."""
        name = hashlib.sha256(prompt.encode()).hexdigest()[:12]
        if recorded := next((self.folder / "replies").glob(f"{name}.*"), None):
            return recorded.read_text(encoding="utf-8")
        (self.folder / "requests" / f"{name}.txt").write_text(prompt, encoding="utf-8")
        self.unanswered.append(name)
        return None

    async def reply(self, request: web.Request) -> web.Response:
        (message,) = (await request.json())["messages"]
        self.calls += 1
        if (recorded := self.reply_to(message["content"])) is None:
            return web.json_response({"error": {"message": "no reply is recorded"}}, status=404)
        said = {"role": "assistant", "content": recorded}
        return web.json_response({"choices": [{"message": said, "finish_reason": "stop"}]})


@asynccontextmanager
async def replaying(recordings: Recordings, data: Path, unseen: Collection[str] = ()) -> AsyncIterator[Scorer]:
    """Its models are named for their `judge_when`. Its checker was trained without the `unseen` sources."""
    checker = CachedChecker(recordings.folder / "readings.db", data, unseen)

    async def check(request: web.Request) -> web.Response:
        verdicts = await checker.judge(JudgeRequest.model_validate(await request.json()).pairs)
        return web.json_response({"entailments": list(map(asdict, verdicts)), "heads": heads_version()})

    app = web.Application(client_max_size=2**24)
    app.add_routes([web.post("/v1/chat/completions", recordings.reply), web.post("/judge", check)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    judge = {"provider": "openai", "model": "recorded", "base_url": f"{url}/v1"}
    settings = {
        "cache_ttl_s": 0,
        "surrogates": {"embedded": {"kind": "embedded"}},
        "checkers": {"nli": {"kind": "remote", "url": url}},
        "models": {when: judge | {"judge_when": when} for when in ("always", "in_doubt", "never")},
    }
    config, telemetry = Config.model_validate(settings), Telemetry()
    try:
        async with aclosing(Catalogue(config, telemetry)) as catalogue:
            yield Scorer(catalogue, telemetry, SignalCache(config, telemetry), Roster(config, {}, catalogue.stamps))
    finally:
        await runner.cleanup()

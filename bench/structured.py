"""How many of a real model's replies go unread, when it is asked for text and when it is asked for JSON.

    python -m bench.structured QUESTIONS --url http://127.0.0.1:8080/v1 --model NAME

Any OpenAI-compatible server will do. QUESTIONS is a question file with options and golds. Each question is asked twice
in each style: for the model to answer, and with a proposed answer, which is the right one for every other question.
"""

import argparse
import asyncio
from collections import Counter
from contextlib import aclosing
from pathlib import Path

from demur.config import Config
from demur.core.errors import UpstreamError
from demur.offline.files.publishers import shuffled
from demur.offline.files.questions import Item, read_questions
from demur.runtime.telemetry import Telemetry
from demur.scoring.catalogue import Catalogue
from demur.signals.main_model.asking import ChatModel
from demur.signals.main_model.prompts import answer_prompt, follow_up_prompt

STYLES = ("numeric", "json")


async def own_answer(model: ChatModel, item: Item) -> str:
    try:
        said = await model.answer(answer_prompt(item.task, None, model.style), item.task)
    except UpstreamError as error:
        return error.cause
    return "read, and right" if said.answer == item.gold else "read, and wrong"


async def follow_up(model: ChatModel, item: Item, *, right: bool) -> str:
    proposed = next(label for label in item.task.options if (label == item.gold) == right)
    try:
        completion = await model.reply_to(follow_up_prompt(item.task, proposed, None, model.style))
        model.read_follow_up(completion, item.task, proposed)
    except UpstreamError as error:
        return error.cause
    return "read"


async def measure(items: list[Item], arguments: argparse.Namespace) -> None:
    server = {"provider": "openai", "model": arguments.model, "base_url": arguments.url}
    profile = {"max_tokens": arguments.max_tokens}
    config = Config.model_validate(
        {
            "timeout_s": 600,
            # A configuration must have a surrogate. It is never asked.
            "surrogates": {"unused": {"kind": "vllm", "url": arguments.url, "model": arguments.model}},
            "models": {style: {**server, "profile": profile, "prompt": style} for style in STYLES},
        }
    )
    async with aclosing(Catalogue(config, Telemetry())) as catalogue:
        for style in STYLES:
            model = catalogue.route(style).setup.require_main()
            answers = Counter([await own_answer(model, item) for item in items])
            print(f"{style}, answering: {dict(answers)}", flush=True)
            judged = Counter([await follow_up(model, item, right=place % 2 == 0) for place, item in enumerate(items)])
            print(f"{style}, with a proposed answer: {dict(judged)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--url", required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--sample", type=int, default=60)
    parser.add_argument("--max-tokens", type=int, default=64)
    parsed = parser.parse_args()
    by_id = {item.id: item for item in read_questions(parsed.questions, print)}
    asyncio.run(measure([by_id[each] for each in shuffled(by_id, 0)[: parsed.sample]], parsed))

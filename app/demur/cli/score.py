"""`demur score`"""

import asyncio
import json
from contextlib import aclosing
from pathlib import Path
from typing import Annotated

import typer

from demur.cli.common import ConfigOption, JsonOption, local_scorer
from demur.core.decision import Decision, ScoredPart
from demur.core.errors import InputError
from demur.core.requests import ScoreRequest
from demur.core.validation import validate
from demur.runtime.files import read_text


def score(
    question: Annotated[
        str | None, typer.Argument(help="The question. It may hold its options, a lettered line each.")
    ] = None,
    messages: Annotated[
        Path | None, typer.Option(metavar="FILE", help="In place of a question: a JSON list of chat messages.")
    ] = None,
    choice: Annotated[list[str] | None, typer.Option("--choice", "-c", help="An option. Repeat for each.")] = None,
    answer: Annotated[str | None, typer.Option(help="The answer to score. Without it the model answers.")] = None,
    json_answer: Annotated[str | None, typer.Option(help="An answer that is a JSON object or array.")] = None,
    model: Annotated[str | None, typer.Option(help="The main model.")] = None,
    stated_confidence: Annotated[float | None, typer.Option(help="The model's confidence, 0 to 1.")] = None,
    context: Annotated[list[str] | None, typer.Option(help="A passage to check against. Repeat for each.")] = None,
    threshold: Annotated[float | None, typer.Option(help="Accept from this confidence up.")] = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score one answer, with no server."""
    if answer is not None and json_answer is not None:
        raise InputError("--json-answer", "it takes the place of --answer: give only one of them")
    fields = {
        "question": question,
        "messages": _parse(read_text(messages), "--messages") if messages else None,
        "choices": choice,
        "answer": answer if json_answer is None else _parse(json_answer, "--json-answer"),
        "model": model,
        "stated_confidence": stated_confidence,
        "context": context or None,
        "threshold": threshold,
    }
    request = validate(ScoreRequest, fields)
    scorer = local_scorer(config)

    async def decide() -> Decision:
        async with aclosing(scorer.catalogue):
            return (await scorer.assess(await scorer.understand(request))).decision

    decision = asyncio.run(decide())
    print(decision.model_dump_json(indent=2) if as_json else _summary(decision))


def _parse(text: str, option: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(option, f"it is not valid JSON ({error})") from None


def _summary(decision: Decision) -> str:
    letter = "" if decision.answer == decision.answer_text else f"({decision.answer}) "
    method = decision.method if decision.alpha is None else f"{decision.method}, α = {decision.alpha:g}"
    signals = decision.signals.model_dump(exclude={"surrogates", "opinions", "samples"})
    rows = [
        ("decision", f"abstain ({decision.reason})" if decision.abstain else "accept"),
        ("answer", letter + decision.answer_text),
        ("confidence", f"{decision.confidence:.4f} ({method}; threshold {decision.threshold:g})"),
        *((name, f"{value:.4f}") for name, value in signals.items() if value is not None),
        *(("part", _part(each)) for each in decision.parts),
        *(("finding", f"{each.kind}: {each.message}") for each in decision.findings),
        *((each.signal, f"failed ({each.cause}): {each.detail}") for each in decision.degraded),
        ("explanation", decision.explanation),
    ]
    return "\n".join(f"{name:<11} {value}" for name, value in rows)


def _part(part: ScoredPart) -> str:
    confidence = "  - " if part.confidence is None else f"{part.confidence:.2f}"
    return f"{confidence}  {part.text}" if part.pointer is None else f"{confidence}  {part.pointer}: {part.text}"

"""`demur score`"""

import asyncio
from contextlib import aclosing
from typing import Annotated

import typer

from demur.cli.common import ConfigOption, JsonOption, local_scorer
from demur.core.decision import Decision
from demur.core.requests import ScoreRequest
from demur.core.validation import validate


def score(
    question: Annotated[str, typer.Argument(help="The question. It may hold its options, a lettered line each.")],
    choice: Annotated[list[str] | None, typer.Option("--choice", "-c", help="An option. Repeat for each.")] = None,
    answer: Annotated[str | None, typer.Option(help="The answer to score. Without it the model answers.")] = None,
    model: Annotated[str | None, typer.Option(help="The main model.")] = None,
    stated_confidence: Annotated[float | None, typer.Option(help="The model's confidence, 0 to 1.")] = None,
    context: Annotated[str | None, typer.Option(help="A passage that the question rests on.")] = None,
    threshold: Annotated[float | None, typer.Option(help="Accept from this confidence up.")] = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score one answer, with no server."""
    request = validate(
        ScoreRequest,
        dict(  # noqa: C408
            question=question,
            choices=choice,
            answer=answer,
            model=model,
            stated_confidence=stated_confidence,
            context=context,
            threshold=threshold,
        ),
    )
    scorer = local_scorer(config)

    async def decide() -> Decision:
        async with aclosing(scorer.catalogue):
            return (await scorer.assess(scorer.understand(request))).decision

    decision = asyncio.run(decide())
    print(decision.model_dump_json(indent=2) if as_json else _summary(decision))


def _summary(decision: Decision) -> str:
    letter = "" if decision.answer == decision.answer_text else f"({decision.answer}) "
    method = decision.method if decision.alpha is None else f"{decision.method}, α = {decision.alpha:g}"
    signals = {"linguistic": decision.signals.linguistic, "surrogate": decision.signals.surrogate}
    rows = [
        ("decision", f"abstain ({decision.reason})" if decision.abstain else "accept"),
        ("answer", letter + decision.answer_text),
        ("confidence", f"{decision.confidence:.4f} ({method}; threshold {decision.threshold:g})"),
        *((name, f"{value:.4f}") for name, value in signals.items() if value is not None),
        *((each.signal, f"failed ({each.cause}): {each.detail}") for each in decision.degraded),
    ]
    return "\n".join(f"{name:<12}{value}" for name, value in rows)

"""`demur collect`"""

import asyncio
import logging
import signal
import sys
from collections.abc import Sequence
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demur.cli.common import ColumnOption, ConfigOption, RejectsOption, SkipOption, local_scorer, notify, taking_in
from demur.config import MAX_SAMPLES, NO_MODEL
from demur.core.errors import InputError
from demur.core.validation import suggest

if TYPE_CHECKING:
    from demur.offline.collecting.plan import Job
    from demur.offline.collecting.run import Collection
    from demur.scoring.scorer import Scorer

INTERRUPTED = "Ctrl-C"
_PROBLEMS_SHOWN = 10


def collect(
    questions: Annotated[list[Path], typer.Argument(help="Question files: CSV, .xlsx, JSON Lines or a public set.")],
    out: Annotated[Path, typer.Option(help="The records. If the file exists, only what it lacks is asked.")],
    model: Annotated[str | None, typer.Option(help="The main model. Without it, the files must hold answers.")] = None,
    surrogate: Annotated[
        list[str] | None, typer.Option(help="A surrogate to ask, in place of the model's own.")
    ] = None,
    opinion: Annotated[list[str] | None, typer.Option(help="A second model to ask. Repeat for more.")] = None,
    samples: Annotated[int, typer.Option(min=0, max=MAX_SAMPLES, help="Samples for self-consistency.")] = 0,
    kinds: Annotated[
        list[str] | None, typer.Option("--signal", help="A further kind of signal, such as judgement. Repeat for more.")
    ] = None,
    sample: Annotated[int | None, typer.Option(min=1, help="Take this many questions from each data set.")] = None,
    seed: Annotated[int, typer.Option(help="Chooses that sample.")] = 0,
    concurrency: Annotated[int, typer.Option(min=1, max=256, help="Questions under way at once.")] = 8,
    column: ColumnOption = None,
    skip_bad_rows: SkipOption = False,
    rejects: RejectsOption = None,
    config: ConfigOption = None,
) -> None:
    """Run questions through the scoring path and write records. Run it again to resume."""
    from demur.offline.collecting import plan
    from demur.offline.collecting.run import Collection
    from demur.offline.collecting.store import open_store
    from demur.offline.files.questions import read_questions
    from demur.signals import registry
    from demur.signals.formats import signal_set

    with taking_in(questions, column, skip_bad_rows, rejects, out) as intake:
        on_file = [item for path in questions for item in read_questions(path, notify, intake)]
        items = plan.choose(on_file, sample, seed, notify, intake)
    if not items:
        raise InputError("questions", "the files hold no question")
    if unlabelled := sum(item.gold is None and item.correct is None for item in items):
        notify(f"{unlabelled} of {len(items)} questions have no `gold` or `correct`, and can't be evaluated without.")

    scorer = local_scorer(config)
    logging.getLogger("demur.scoring.gathering").setLevel(logging.ERROR)  # failures are summed up at the end
    route = scorer.catalogue.route(model)
    for name in opinion or ():
        scorer.catalogue.route(name)
    for name in set(surrogate or ()) - scorer.catalogue.surrogates.keys():
        raise InputError("--surrogate", f"there is no surrogate {name!r}; {suggest(name, scorer.catalogue.surrogates)}")
    if route.name is None and (samples or any(item.answer is None for item in items)):
        raise InputError("--model", "name the main model that is to answer, or give every question an `answer`")
    try:
        named = registry.of_kinds(kinds or (), route.setup)
    except ValueError as error:
        raise InputError("--signal", str(error)) from None
    named |= signal_set(surrogates=surrogate or (), opinions=opinion or (), samples=samples)
    stamp = {**route.stamp, **registry.stamp(named, route.setup)}

    with open_store(out, notify) as store:
        jobs = list(plan.jobs(items, store.rows, route.name or NO_MODEL, stamp))
        collection = Collection(scorer, route, named, store)
        asyncio.run(_run(collection, jobs, concurrency, scorer))

    for problem, count in collection.problems.most_common(_PROBLEMS_SHOWN):
        notify(f"{count} × {problem}")
    if len(collection.problems) > _PROBLEMS_SHOWN:
        notify(f"and {len(collection.problems) - _PROBLEMS_SHOWN} more kinds of problem.")
    print(f"{collection.done - collection.lost} of {len(jobs)} questions done, in {out}. {_tokens(scorer)}.")
    if collection.stopped_by or collection.retriable or collection.lost:
        cause = f"Stopped by {collection.stopped_by}" if collection.stopped_by else "Some signals failed"
        print(f"{cause}. Run the same command again to ask for what is missing.", file=sys.stderr)
        raise typer.Exit(130 if collection.stopped_by == INTERRUPTED else 1)


async def _run(collection: "Collection", jobs: Sequence["Job"], concurrency: int, scorer: "Scorer") -> None:
    from tqdm import tqdm

    def finish_what_is_under_way(*_: object) -> None:
        collection.stop(INTERRUPTED)
        signal.signal(signal.SIGINT, usual_handler)
        tqdm.write("Finishing the questions under way. Ctrl-C again abandons them.", file=sys.stderr)

    def show_progress() -> None:
        bar.set_postfix_str(_tokens(scorer), refresh=False)
        bar.update()

    usual_handler = signal.signal(signal.SIGINT, finish_what_is_under_way)
    try:
        with tqdm(total=len(jobs), unit="question", mininterval=0.2 if sys.stderr.isatty() else 10) as bar:
            async with aclosing(scorer.catalogue):
                await collection.run(jobs, concurrency, show_progress)
    finally:
        signal.signal(signal.SIGINT, usual_handler)


def _tokens(scorer: "Scorer") -> str:
    return f"{scorer.telemetry.tokens_used('input'):,} tokens in, {scorer.telemetry.tokens_used('output'):,} out"

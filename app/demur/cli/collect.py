"""`demur collect`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from demur.cli.common import ColumnOption, ConfigOption, RejectsOption, SkipOption, local_scorer, notify, taking_in
from demur.cli.running import INTERRUPTED, run_with_progress, tokens_used
from demur.config import MAX_SAMPLES, NO_MODEL
from demur.core.errors import InputError
from demur.core.validation import suggest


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
    from demur.offline.files.questions import each_item
    from demur.signals import registry
    from demur.signals.formats import signal_set

    with taking_in(questions, column, skip_bad_rows, rejects, out) as intake:
        on_file = list(each_item(questions, notify, intake))
        items = plan.choose(on_file, sample, seed, notify, intake)
    if not items:
        raise InputError("questions", "the files hold no question")
    if unlabelled := sum(item.gold is None and item.correct is None for item in items):
        notify(f"{unlabelled} of {len(items)} questions have no `gold` or `correct`, and can't be evaluated without.")

    scorer = local_scorer(config)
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
        run_with_progress(collection, lambda _: jobs, len(jobs), concurrency, scorer, "question")

    print(f"{collection.done - collection.lost} of {len(jobs)} questions done, in {out}. {tokens_used(scorer)}.")
    if collection.stopped_by or collection.retriable or collection.lost:
        cause = f"Stopped by {collection.stopped_by}" if collection.stopped_by else "Some signals failed"
        print(f"{cause}. Run the same command again to ask for what is missing.", file=sys.stderr)
        raise typer.Exit(130 if collection.stopped_by == INTERRUPTED else 1)

"""`demur check`"""

import heapq
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demur.cli.common import (
    ColumnOption,
    ConfigOption,
    RejectsOption,
    SkipOption,
    local_scorer,
    notify,
    print_table,
    replacing,
    require_new,
    taking_in,
)
from demur.cli.running import INTERRUPTED, run_with_progress
from demur.core.errors import GateError, InputError

if TYPE_CHECKING:
    from demur.offline.checking.gates import Outcomes
    from demur.offline.checking.results import Progress
    from demur.offline.checking.summary import Summary
    from demur.offline.files.questions import Item

ReadItems = Callable[[], Iterator["Item"]]

MOST_ON_THE_PAGE = 2000
_REASONS_SHOWN = 5


def check(
    files: Annotated[list[Path], typer.Argument(help="A log of answers: JSON Lines, JSON, CSV or .xlsx.")],
    model: Annotated[str | None, typer.Option(help="A model to judge each answer too. It costs a call each.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write a decision a line here.")] = None,
    html: Annotated[Path | None, typer.Option(help="Write a page here, with each doubt beside its evidence.")] = None,
    min_accepted: Annotated[
        float | None, typer.Option(min=0, max=1, help="Fail unless this share of the answers is accepted.")
    ] = None,
    baseline: Annotated[
        Path | None, typer.Option(help="An earlier --out. Fail if more rows are newly doubted than noise explains.")
    ] = None,
    concurrency: Annotated[int, typer.Option(min=1, max=256, help="Answers under way at once.")] = 8,
    column: ColumnOption = None,
    skip_bad_rows: SkipOption = False,
    rejects: RejectsOption = None,
    config: ConfigOption = None,
) -> None:
    """Check a file of answers against their passages. Run it again to resume. A gate that fails exits with 3."""
    from demur.core.stamps import fingerprint
    from demur.offline.checking import gates
    from demur.offline.checking.results import open_progress
    from demur.offline.checking.run import Check
    from demur.offline.files.intake import Intake
    from demur.offline.files.questions import each_answer

    require_new([out, html], inputs=[*files, baseline, config])
    for each in files:
        if each.is_dir():
            raise InputError(str(each), f"it is a folder: name the files in it, as in {each / '*'}")
        if each.exists() and not each.is_file():
            raise InputError(str(each), "it is read more than once, so give a file, and not a pipe")
    with taking_in(files, column, skip_bad_rows, rejects, out) as intake:
        total = sum(1 for _ in each_answer(files, notify, intake))  # a bad row stops it before any work is done
    if not total:
        raise InputError(str(files[0]), "it holds no answer")
    earlier = gates.Outcomes.read(baseline) if baseline else None

    def items() -> Iterator["Item"]:
        """Only those that were counted, as a log may still be written to."""
        return islice(each_answer(files, lambda _: None, Intake(intake.columns, skips_bad_rows=True)), total)

    scorer = local_scorer(config)
    route, needs_sources = scorer.catalogue.route(model), config is None and model is None
    settings, policy = scorer.catalogue.config.model_dump(mode="json"), route.configured and route.configured.id
    setup = fingerprint([route.name, route.stamp, settings, policy, needs_sources])
    kept_in = Path(f".demur-{fingerprint([str(each.resolve()) for each in files])}.progress")
    with open_progress(kept_in, setup) as progress:
        run = Check(scorer, route, progress, needs_sources=needs_sources)
        run_with_progress(run, lambda skip: run.still_to_do(items(), skip), total, concurrency, scorer, "answer")
        if run.stopped_by:
            print(f"Stopped by {run.stopped_by}. Run the same command again to go on.", file=sys.stderr)
            raise typer.Exit(130 if run.stopped_by == INTERRUPTED else 1)
        summary, outcomes = _sum_up(items, progress, out)
        verdicts = []
        if min_accepted is not None and not run.retriable:
            verdicts.append(gates.enough_accepted(summary.accepted, total + len(intake.rejects), min_accepted))
        if earlier and not run.retriable:
            verdicts.append(gates.no_worse_than(earlier, outcomes))
        told = [f"{'Passed' if each.passes else 'Failed'}. {each.why}" for each in verdicts]
        if html:
            _write_page(html, ", ".join(each.name for each in files), items, progress, summary, told)
    _print(summary, told, written=[each for each in (out, html) if each])
    if run.retriable:
        print("Some signals failed. Run the same command again to ask for what is missing.", file=sys.stderr)
        raise typer.Exit(1)
    kept_in.unlink(missing_ok=True)
    if not (summary.accepted or summary.doubted):
        raise InputError(str(files[0]), "no answer could be checked. If it has passages, add --column context=NAME")
    if not all(each.passes for each in verdicts):
        raise GateError("The check has failed.")


def _sum_up(items: ReadItems, progress: "Progress", out: Path | None) -> tuple["Summary", "Outcomes"]:
    from demur.offline.checking.gates import Outcomes, as_line
    from demur.offline.checking.summary import Summary

    summary, outcomes = Summary(), Outcomes()
    with replacing(out, never_over=[]) if out else nullcontext() as file:
        for item in items():
            result = progress.get(item)
            summary.add(item, result)
            outcomes.add(line := as_line(item, result), item.task.id)
            if file:
                print(json.dumps(line, ensure_ascii=False), file=file)
    return summary, outcomes


def _write_page(
    path: Path, title: str, items: ReadItems, progress: "Progress", summary: "Summary", gates: Sequence[str]
) -> None:
    from demur.offline.checking.page import DoubtedAnswer, render

    decided = ((item, progress.get(item).decision) for item in items())
    doubted = (DoubtedAnswer.of(item, decision) for item, decision in decided if decision and decision.abstain)
    worst = heapq.nsmallest(MOST_ON_THE_PAGE, doubted, key=lambda each: each.confidence)
    with replacing(path, never_over=[]) as file:
        file.writelines(render(title, summary, gates, worst))


def _print(summary: "Summary", gates: Sequence[str], written: Sequence[Path]) -> None:
    print(summary.headline)
    for why, count in summary.not_checked.most_common(_REASONS_SHOWN):
        print(f"  {count:,} not checked: {_one_line(why)}")
    if summary.findings:
        print()
        print_table(["finding", "answers"], summary.findings.most_common())
    if summary.worst:
        print("\nThe least trusted, each after its confidence:")
    for each in summary.worst:
        print(f"  {each.confidence:.2f}  {each.place}: {_one_line(each.explanation)}")
    if thresholds := summary.thresholds:
        print(f"\nAUROC: {summary.auroc or 'it takes both right and wrong answers'}.")
        print(
            "That is the chance that a right answer has more confidence than a wrong one. Brackets hold 95% intervals."
        )
        print_table(["threshold", "right answers accepted", "wrong answers accepted"], thresholds)
    for line in (*gates, *(f"Wrote {each}." for each in written)):
        print(line)


def _one_line(text: str) -> str:
    """A log's text must not steer the terminal, or a build's runner."""
    return "".join(each if each.isprintable() else " " for each in text[:300])

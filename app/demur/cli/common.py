"""What the commands share: options, output and exit codes."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from demur.config import CONFIG_VARIABLE
from demur.core.errors import ConfigError, DemurError, GateError, InputError, NotCertifiedError, PromptTooLongError
from demur.core.methods import Reading
from demur.runtime import logs
from demur.runtime.files import writing_whole

if TYPE_CHECKING:
    from demur.offline.files.intake import Intake
    from demur.scoring.scorer import Scorer

_EXIT_CODES = {InputError: 2, PromptTooLongError: 2, ConfigError: 2, NotCertifiedError: 3, GateError: 3}

ConfigOption = Annotated[
    Path | None, typer.Option("--config", envvar=CONFIG_VARIABLE, metavar="FILE", help="A TOML configuration file.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
RecordsArgument = Annotated[Path, typer.Argument(help="Records, as JSON Lines, CSV or .xlsx.")]
ModelOption = Annotated[str | None, typer.Option(help="Only this model's records.")]
ReadingOption = Annotated[
    Reading, typer.Option(help="A surrogate's probability of the answer scored, or of its own top option.")
]
OpinionShareOption = Annotated[float, typer.Option(help="Ask opinions for only this share of answers: the least sure.")]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(metavar="FIELD=COLUMN", help="Read a field from a column of another name. Repeat for more."),
]
SkipOption = Annotated[bool, typer.Option("--skip-bad-rows", help="Leave bad rows out, and write them to a file.")]
RejectsOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Skip bad rows, and write them here. Default: NAME.rejects.jsonl.")
]


def check_opinion_share(share: float, opinions: list[str] | None) -> None:
    if not 0 < share <= 1 or (share < 1 and not opinions):
        raise InputError("--opinion-share", "give a share above 0 and up to 1, and an --opinion for it to apply to")


def notify(message: str) -> None:
    """Notes go to standard error, so that they never spoil JSON on standard output."""
    print(f"note: {message}", file=sys.stderr)


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, allow_nan=False, default=asdict))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, never wrapped or cut, with users' text taken as it is."""
    cells = [[str(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  " + "  ".join(map(str.ljust, row, widths)).rstrip())


@contextmanager
def replacing(path: Path, *, never_over: Iterable[Path | None]) -> Iterator[TextIO]:
    """Write an output file, which is never one of the command's inputs."""
    require_new([path], inputs=list(never_over))
    with writing_whole(path) as file:
        yield file


def require_new(outputs: Sequence[Path | None], *, inputs: Sequence[Path | None]) -> None:
    named = [each for each in outputs if each]
    for path in named:
        if path.exists() and any(each and each.exists() and path.samefile(each) for each in inputs):
            raise InputError(str(path), "that is a file being read: name another for the output")
    if len({each.resolve() for each in named}) < len(named):
        raise InputError(str(named[0]), "two outputs have this name: give each its own")


@contextmanager
def taking_in(
    paths: Sequence[Path], columns: list[str] | None, skip: bool, rejects: Path | None, out: Path | None = None
) -> Iterator["Intake"]:
    """Read these files inside. The rows that were skipped are then counted, and written out with their faults."""
    from demur.offline.files.intake import Intake

    intake = Intake(_chosen_columns(columns or ()), skips_bad_rows=skip or rejects is not None)
    yield intake
    if not intake.rejects:
        return
    rejects = rejects or Path(f"{paths[0].stem}.rejects.jsonl")
    if out and rejects.resolve() == out.resolve():
        raise InputError("--rejects", "that is the command's output: name another file")
    with replacing(rejects, never_over=paths) as file:
        for row, reason in intake.rejects:
            print(json.dumps(row.written | {"rejected": f"{row.place}: {reason}"}), file=file)
    row, reason = intake.rejects[0]
    notify(
        f"{len(intake.rejects)} bad row(s) were skipped, and are in {rejects}. The first is {row.place}: {reason}. "
        "If they are the harder cases, what is measured on the rest is too good."
    )


def _chosen_columns(written: Sequence[str]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for each in written:
        name, _, column = map(str.strip, each.partition("="))
        if not name or not column:
            raise InputError("--column", f"write FIELD=COLUMN, as in question=prompt, and not {each!r}")
        if name.lower() in columns or column in columns.values():
            raise InputError("--column", f"{each!r} repeats a field or a column: give each once")
        columns[name.lower()] = column
    return columns


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Exit with 2 for a mistake in the input or configuration, 3 for a test not passed, and 1 for other failures."""
    try:
        yield
    except DemurError as error:
        print(f"demur: {error}", file=sys.stderr)
        sys.exit(_EXIT_CODES.get(type(error), 1))


def local_scorer(config: Path | None) -> "Scorer":
    """The service's own scoring path, without the server. Models load here, where Ctrl-C can stop them."""
    from demur.config import load_config
    from demur.guarantee.roster import Roster
    from demur.runtime.telemetry import Telemetry
    from demur.scoring.cache import SignalCache
    from demur.scoring.catalogue import Catalogue
    from demur.scoring.scorer import Scorer

    logs.configure(structured=False)
    telemetry = Telemetry()
    settings = load_config(config)
    catalogue = Catalogue(settings, telemetry)
    roster = Roster(settings, catalogue.policy_files, catalogue.stamps)
    return Scorer(catalogue, telemetry, SignalCache(settings, telemetry), roster)

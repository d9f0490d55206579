"""The `demur` command. Each command imports what it needs when it runs, so that the others start fast."""

import io
import sys

import typer

from demur.cli import check, collect, doctor, evaluate, export, fit, policies, score, screen, serve
from demur.cli.common import reporting_errors

app = typer.Typer(
    help="Tells an application how far to trust a language model's answer.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    serve.serve,
    check.check,
    score.score,
    collect.collect,
    evaluate.evaluate,
    screen.screen,
    fit.fit,
    export.export,
    doctor.doctor,
):
    app.command()(command)
app.add_typer(policies.app, name="policies")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal has α
    with reporting_errors():
        app(prog_name="demur")

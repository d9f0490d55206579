"""`demur policies`"""

import getpass
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demur.cli.common import ConfigOption, JsonOption, print_table
from demur.config import load_config
from demur.core.oversight import PolicyInfo, Promise
from demur.core.review_requests import PolicyQuery, PolicyRequest
from demur.core.validation import validate

if TYPE_CHECKING:
    from demur.guarantee.operating import Operations
    from demur.ledger.database import Database

IdArgument = Annotated[str, typer.Argument(metavar="ID", help="A policy's id.")]
ModelOption = Annotated[str | None, typer.Option(help="Only this model's.")]
NoteOption = Annotated[str | None, typer.Option(help="Why, for the policy's history.")]

app = typer.Typer(help="See where each guarantee stands, and promote or withdraw policies.", no_args_is_help=True)


@app.command()
def status(model: ModelOption = None, config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """Say what each model promises, or how far it is from a promise."""
    with _opened(config) as (database, operations):
        standings = database.read(operations.standings, model)
    if as_json:
        print(standings.model_dump_json(indent=2))
        return
    for each in standings.models:
        print(each.model)
        for promise in each.promises:
            print(f"  {_in_words(promise)}")
        for warning in each.warnings:
            print(f"  {warning}")
        if each.rescoring and each.rescoring.state != "done":
            print(f"  {each.rescoring.summary}")
        if each.rescoring and each.rescoring.state == "awaiting_approval":
            print(f"  To give it: demur policies rescore {shlex.quote(each.model)}")
        if not each.promises:
            print(f"  No audit has a value for {each.segment_by!r} in its metadata yet.")
        if each.accepted_share is not None:
            print(f"  Recent answers: {each.recent_decisions:,}, of which accepted: {each.accepted_share:.0%}.")
        print(f"  Waiting for review: {each.waiting.depth:,}, of which audits: {each.waiting.audits:,}.")
        if each.waiting.without_text:
            print(f"  {each.waiting.without_text:,} more have no stored text, so only your own tools can judge them.")


@app.command("list")
def list_policies(model: ModelOption = None, config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """List the policies, the newest first."""
    with _opened(config) as (database, operations):
        found = database.read(operations.policies, validate(PolicyQuery, {"model": model}))
    if as_json:
        print(found.model_dump_json(indent=2))
    elif not found.policies:
        print("There is no policy yet. `demur policies status` says how far off one is.")
    else:
        headings = ["id", "model", "segment", "state", "made (UTC)", "max error", "labels", "accepts"]
        print_table(headings, map(_row, found.policies))
        for each in found.policies:
            if each.retired_because:
                print(f"{each.id} is retired. {each.retired_because}")


@app.command()
def show(policy_id: IdArgument, model: ModelOption = None, config: ConfigOption = None) -> None:
    """Print all that is known of a policy, as JSON."""
    with _opened(config) as (database, operations):
        print(database.read(operations.policy, policy_id, model).model_dump_json(indent=2))


@app.command()
def promote(
    policy_id: IdArgument, note: NoteOption = None, model: ModelOption = None, config: ConfigOption = None
) -> None:
    """Make a policy live. Promoting a retired one rolls back."""
    with _opened(config) as (database, operations):
        database.write(
            operations.promote, policy_id, validate(PolicyRequest, {"model": model, "note": note}), _operator()
        )
    print(f"{policy_id} is live. Gateways follow within a few seconds.")


@app.command()
def withdraw(
    policy_id: IdArgument, note: NoteOption = None, model: ModelOption = None, config: ConfigOption = None
) -> None:
    """Stop claiming a policy's promise."""
    with _opened(config) as (database, operations):
        database.write(
            operations.withdraw, policy_id, validate(PolicyRequest, {"model": model, "note": note}), _operator()
        )
    print(f"{policy_id} is withdrawn. Gateways stop claiming its promise within a few seconds.")


@app.command()
def rescore(model: Annotated[str, typer.Argument(metavar="MODEL")], config: ConfigOption = None) -> None:
    """Agree to the paid calls that it takes to score a model's earlier audits again. `status` counts them."""
    with _opened(config) as (database, operations):
        database.write(operations.approve_rescoring, model, _operator())
    print(f"A gateway will now score the earlier audits of {model} again. `demur policies status` shows how far it is.")


@contextmanager
def _opened(path: Path | None) -> Iterator[tuple["Database", "Operations"]]:
    from demur.guarantee.operating import Operations
    from demur.ledger.database import Database

    config = load_config(path)
    with closing(Database(config, must_exist=True)) as database:
        yield database, Operations(config)


def _operator() -> str:
    try:
        return f"{getpass.getuser()} (shell)"
    except (KeyError, OSError):  # a container's user may have no name
        return "operator (shell)"


def _in_words(promise: Promise) -> str:
    return promise.summary if promise.segment is None else f"{promise.segment!r}: {promise.summary}"


def _row(policy: PolicyInfo) -> list[object]:
    promise, share = policy.guarantee, policy.look and policy.look.accepted_share
    return [
        policy.id,
        policy.model,
        "-" if policy.segment is None else repr(policy.segment),  # a caller's text must not steer the terminal
        policy.state,
        f"{policy.created_at:%Y-%m-%d %H:%M}",
        f"{100 * promise.max_error:.4g}%" if promise else "-",
        promise.labels if promise else "-",
        f"{share:.0%}" if share else "-",
    ]

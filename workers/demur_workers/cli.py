"""The `demur-worker` command."""

import asyncio
import sys
from datetime import datetime
from typing import Annotated

import typer

from demur.cli.common import ConfigOption, print_table, reporting_errors
from demur.config import load_config, secret
from demur.core.errors import ConfigError, InputError
from demur.ledger import deliveries, events
from demur.ledger.database import Database
from demur.models import embedded
from demur.models.checker import DEFAULT_CHECKER
from demur.runtime import logs
from demur_workers import surrogate as vllm

HostOption = Annotated[str, typer.Option(help="The address to listen on.")]

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.callback(invoke_without_command=True)
def run(
    context: typer.Context,
    config: ConfigOption = None,
    host: HostOption = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port for /metrics.")] = 9464,
    monitor_interval: Annotated[float, typer.Option(min=0.1, help="Seconds between the monitor's looks.")] = 30,
) -> None:
    """With no command: deliver events, and watch each model's guarantee."""
    context.obj = config
    if context.invoked_subcommand is None:
        from demur_workers.worker import work

        logs.configure(structured=not sys.stderr.isatty())
        asyncio.run(work(load_config(config), host, port, monitor_interval))


@app.command()
def dead(context: typer.Context, config: ConfigOption = None) -> None:
    """List the deliveries that have been given up."""
    rows = Database(load_config(config or context.obj), must_exist=True).read(deliveries.dead)
    if not rows:
        print("No delivery is dead.")
        return
    print_table(
        ["event", "destination", "attempts", "last error"],
        ([events.event_id(row.id, row.event), *row[2:]] for row in rows),
    )


@app.command()
def replay(
    context: typer.Context,
    ids: Annotated[list[str] | None, typer.Argument(help="Events, or decisions for all of theirs.")] = None,
    all_dead: Annotated[bool, typer.Option("--dead", help="Every dead delivery.")] = False,
    since: Annotated[datetime | None, typer.Option(help="Every decision with an event from then on (UTC).")] = None,
    config: ConfigOption = None,
) -> None:
    """Queue events again, with the ids that they had. It also enables a destination that answered 410."""
    if not (ids or all_dead or since):
        raise InputError("replay", "name some ids, or give --dead or --since")
    settings = load_config(config or context.obj)
    database = Database(settings, must_exist=True)
    wanted = [*(ids or ()), *(database.read(events.with_events_since, since) if since else ())]
    queued = sum(database.write(events.replay, each, settings.destinations_of) for each in wanted)
    print(f"Queued {queued + (database.write(deliveries.revive) if all_dead else 0)} deliveries.")


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def surrogate(
    context: typer.Context,
    model: Annotated[str, typer.Option(help="A Hugging Face name or a folder.")] = vllm.DEFAULT_MODEL,
    host: HostOption = "127.0.0.1",
    port: int = 8000,
) -> None:
    """Start vLLM, tuned for one-token scoring. Other options go to `vllm serve`."""
    vllm.start(model, host, port, context.args)


@app.command()
def checker(
    model: Annotated[str, typer.Option(help="A Hugging Face name or a folder.")] = DEFAULT_CHECKER,
    host: HostOption = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8001,
    key_env: Annotated[str | None, typer.Option(help="The variable with the key that gateways must send.")] = None,
) -> None:
    """Serve a checker, which says whether passages support a sentence, to any number of gateways."""
    key = secret(key_env, "--key-env") if key_env else None
    embedded.require_extra("The checker")
    from demur_workers.checker import serve

    logs.configure(structured=not sys.stderr.isatty())
    try:
        serve(model, host, port, key)
    except OSError as error:
        raise ConfigError(f"the checker can't listen on {host}, port {port}: {error.strerror}") from None


def main() -> None:
    with reporting_errors():
        app(prog_name="demur-worker")

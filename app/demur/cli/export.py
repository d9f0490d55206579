"""`demur export`"""

import json
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demur.cli.common import ConfigOption, ModelOption, notify, replacing
from demur.config import load_config
from demur.core.errors import InputError

if TYPE_CHECKING:
    from sqlalchemy import Connection


def export(
    out: Annotated[Path, typer.Option(help="The records to write, as JSON Lines.")],
    model: ModelOption = None,
    config: ConfigOption = None,
    since: Annotated[str | None, typer.Option(help="Only decisions from this date or time on, in ISO 8601.")] = None,
) -> None:
    """Write the ledger's labelled decisions and its audits as records, for `demur fit`."""
    from demur.ledger import export
    from demur.ledger.database import Database

    if out.suffix.lower() in (".csv", ".tsv"):
        raise InputError("--out", "records are written as JSON Lines: name a .jsonl file")
    start = None if since is None else _read_time(since)
    database, counts = Database(load_config(config), must_exist=True), Counter[str]()

    def write(connection: "Connection") -> None:
        with replacing(out, never_over=[Path(database.engine.url.database or ""), config]) as file:
            for record in export.records(connection, model, since=start):
                file.write(json.dumps(record, ensure_ascii=False) + "\n")
                counts.update([record["sampling"], record.get("audit", "")])

    database.read(write)
    database.close()
    print(f"Wrote {counts['audit']} audits and {counts['selected']} other labelled decisions to {out}.")
    if counts["pending"]:
        notify(
            f"{counts['pending']} audits still wait for a reviewer. Only those before the first of them can certify."
        )
    if not counts["audit"]:
        notify("Only audits can certify a threshold: set `audit_share` to draw some.")


def _read_time(written: str) -> datetime:
    try:
        time = datetime.fromisoformat(written)
    except ValueError:
        raise InputError("--since", "give a date or a time, as in 2026-01-31 or 2026-01-31T09:00 (UTC)") from None
    return time.replace(tzinfo=time.tzinfo or UTC)

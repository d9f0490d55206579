"""`demur export`"""

import json
from collections import Counter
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
) -> None:
    """Write the ledger's labelled decisions and its audits as records, for `demur fit`."""
    from demur.ledger import export
    from demur.ledger.database import Database

    if out.suffix.lower() in (".csv", ".tsv"):
        raise InputError("--out", "records are written as JSON Lines: name a .jsonl file")
    database, counts = Database(load_config(config), must_exist=True), Counter[str]()

    def write(connection: "Connection") -> None:
        with replacing(out, never_over=[Path(database.engine.url.database or ""), config]) as file:
            for record in export.records(connection, model):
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

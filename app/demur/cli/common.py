"""What the commands share: options, output and exit codes."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demur.config import CONFIG_VARIABLE
from demur.errors import ConfigError, DemurError, InputError

if TYPE_CHECKING:
    from demur.scoring.scorer import Scorer

ConfigOption = Annotated[
    Path | None, typer.Option("--config", envvar=CONFIG_VARIABLE, metavar="FILE", help="A TOML configuration file.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Exit with 2 for a mistake in the input or configuration, and with 1 for any other failure."""
    try:
        yield
    except DemurError as error:
        print(f"demur: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError | ConfigError) else 1)


def log_to_terminal() -> None:
    logging.basicConfig(format="%(levelname)s: %(message)s")
    logging.getLogger("demur").setLevel(logging.INFO)


def local_scorer(config: Path | None) -> "Scorer":
    """The service's own scoring path, without the server. Models load here, where Ctrl-C can stop them."""
    from demur.config import load_config
    from demur.scoring.catalogue import Catalogue
    from demur.scoring.scorer import Scorer
    from demur.telemetry import Telemetry

    log_to_terminal()
    telemetry = Telemetry()
    return Scorer(Catalogue(load_config(config), telemetry), telemetry)

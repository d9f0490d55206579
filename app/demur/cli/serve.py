"""`demur serve`"""

import os
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demur.cli.common import ConfigOption, log_to_terminal
from demur.config import CONFIG_VARIABLE, load_config
from demur.errors import ConfigError

if TYPE_CHECKING:
    from fastapi import FastAPI


def serve(
    config: ConfigOption = None,
    host: Annotated[str, typer.Option(envvar="DEMUR_HOST", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="DEMUR_PORT", min=0, max=65535)] = 8080,
    workers: Annotated[int, typer.Option(envvar="DEMUR_WORKERS", min=1, help="Processes to run.")] = 1,
) -> None:
    """Run the HTTP service."""
    import uvicorn

    from demur.api.app import create_app
    from demur.telemetry import MULTIPROCESS_VARIABLE
    from demur.upstreams.connections import check_requirements

    log_to_terminal()
    settings = load_config(config)
    if workers == 1:
        uvicorn.run(create_app(settings), host=host, port=port)
        return
    check_requirements(settings)
    with tempfile.TemporaryDirectory(prefix="demur-metrics-") as shared:
        os.environ |= {MULTIPROCESS_VARIABLE: shared, CONFIG_VARIABLE: str(config or "")}
        uvicorn.run(
            f"{__name__}:{worker_app.__name__}",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            timeout_worker_healthcheck=20,  # importing PyTorch keeps a worker from answering
        )


def worker_app() -> "FastAPI":
    from uvicorn.config import STARTUP_FAILURE

    from demur.api.app import create_app

    log_to_terminal()
    path = os.environ[CONFIG_VARIABLE]
    try:
        return create_app(load_config(Path(path) if path else None))
    except ConfigError as error:
        print(f"demur: {error}", file=sys.stderr)
        sys.exit(STARTUP_FAILURE)  # any other status would have uvicorn start the worker again

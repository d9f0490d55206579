"""`demur serve`"""

import gc
import os
import sys
import tempfile
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demur.cli.common import ConfigOption
from demur.config import CONFIG_VARIABLE, Config, load_config
from demur.core.errors import ConfigError
from demur.runtime import logs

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

    from demur.api.access import is_loopback, read_keys
    from demur.api.app import create_app
    from demur.api.connections import BoundedConnection
    from demur.models.connections import check_requirements
    from demur.runtime.telemetry import MULTIPROCESS_VARIABLE

    logs.configure(structured=not sys.stderr.isatty())
    settings = load_config(config)
    if not (is_loopback(host) or settings.keys or settings.allow_keyless):
        raise ConfigError(
            f"anyone who can reach {host} could spend your model quota and read the questions. "
            "Configure [keys], or set DEMUR_ALLOW_KEYLESS=true if something else guards the way"
        )
    check_requirements(settings)
    read_keys(settings)
    # On SIGTERM, uvicorn lets requests under way finish. Each is bounded by its own deadline.
    run = partial(uvicorn.run, host=host, port=port, http=BoundedConnection, log_config=None, access_log=False)
    if workers == 1:
        app = _settled(create_app(settings))
        with _workers_jobs(settings):
            run(app)
        return
    with tempfile.TemporaryDirectory(prefix="demur-metrics-") as shared, _workers_jobs(settings):
        os.environ |= {MULTIPROCESS_VARIABLE: shared, CONFIG_VARIABLE: str(config or "")}
        # The health check is patient, as importing PyTorch keeps a worker from answering it.
        run(f"{__name__}:{worker_app.__name__}", factory=True, workers=workers, timeout_worker_healthcheck=20)


def _workers_jobs(config: Config) -> AbstractContextManager[None]:
    """SQLite means one host, so one command does it all there."""
    has_jobs = any(config.is_watched(name) or model.destinations for name, model in config.models.items())
    if not (has_jobs and config.database_url.startswith("sqlite")):
        return nullcontext()
    from demur_workers.worker import beside_a_gateway

    return beside_a_gateway(config)


def worker_app() -> "FastAPI":
    from uvicorn.config import STARTUP_FAILURE

    from demur.api.app import create_app

    logs.configure(structured=not sys.stderr.isatty())
    path = os.environ[CONFIG_VARIABLE]
    try:
        return _settled(create_app(load_config(Path(path) if path else None)))
    except ConfigError as error:
        print(f"demur: {error}", file=sys.stderr)
        sys.exit(STARTUP_FAILURE)  # any other status would have uvicorn start the worker again


def _settled(app: "FastAPI") -> "FastAPI":
    """Spare the garbage collector from going over start-up's objects, and over each request's several times."""
    gc.freeze()
    gc.set_threshold(200_000)
    return app

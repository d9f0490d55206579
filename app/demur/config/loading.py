"""Reads the file and the environment, and reports each mistake with its key and its fix."""

import os
import tomllib
from pathlib import Path
from typing import Any

from pydantic import (
    ValidationError,
)
from pydantic_settings import SettingsError

from demur.config.models import EMBEDDED
from demur.config.sections import Config
from demur.core.errors import ConfigError
from demur.core.validation import explain, suggest

CONFIG_VARIABLE = "DEMUR_CONFIG"


def load_config(path: Path | None = None) -> Config:
    """Without a file, or without a surrogate in it, the embedded surrogate is used."""
    tables = _read(path) if path else _without_a_file()
    tables.setdefault("surrogates", {EMBEDDED: {"kind": EMBEDDED}})
    try:
        config = Config(**tables)
        config._file = path
        faults = _broken_references(config)
    except ValidationError as error:
        faults = [(key, _with_advice(key, message)) for key, message in explain(error, Config)]
    except SettingsError as error:
        faults = [("DEMUR_*", f"{error}. Name one key at a time, as in DEMUR_MODELS__EMBEDDED__ALPHA")]
    if faults:
        source = f"{path} (with DEMUR_* variables)" if path else "the DEMUR_* variables"
        raise ConfigError("\n".join([f"mistakes in {source}:", *(f"  {key}: {fix}" for key, fix in faults)]))
    return config


def secret(variable: str, key: str) -> str:
    """The value of the variable that a configuration key names."""
    value = os.environ.get(variable, "").strip()
    if not value:
        raise ConfigError(f"{key}: the environment variable {variable} is not set; export it")
    if not (value.isascii() and value.isprintable()):
        raise ConfigError(f"{key}: {variable} holds characters that no key has; set it again")
    return value


def _without_a_file() -> dict[str, Any]:
    return {"models": {EMBEDDED: {"provider": EMBEDDED}}, "checkers": {EMBEDDED: {"kind": EMBEDDED}}}


def _read(path: Path) -> dict[str, Any]:
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from None
    # BaseSettings would take these as its own options.
    if reserved := [key for key in tables if key.startswith("_")]:
        raise ConfigError(f"{path}: unknown key {reserved[0]}; remove it")
    return tables


def _with_advice(key: str, message: str) -> str:
    if key.endswith((".api_key", ".key", ".secret")):
        return f"secrets come only from the environment: name the variable in {key.rpartition('.')[2]}_env"
    return message


def _broken_references(config: Config) -> list[tuple[str, str]]:
    faults = []
    if not config.surrogates:
        faults.append(("surrogates", "the table is empty: add a surrogate, or remove the table"))
    if config.default_model and not config.model_named(config.default_model):
        faults.append(("default_model", f"no such model; {suggest(config.default_model, config.model_names())}"))
    for name, model in config.models.items():
        others = [each for each in (*config.models, *model.opinions) if each != name and config.model_named(each)]
        for key, known in (
            ("surrogate", config.surrogates),
            ("opinions", others),
            ("destinations", config.destinations),
        ):
            unknown = [each for each in getattr(model, key) if each not in known]
            faults += (
                (f"models.{name}.{key}", f"{each!r} is not configured; {suggest(each, known)}") for each in unknown
            )
        if model.retry_with and not config.model_named(model.retry_with):
            fix = suggest(model.retry_with, config.model_names())
            faults.append((f"models.{name}.retry_with", f"{model.retry_with!r} is not configured; {fix}"))
        if model.checker and model.checker not in config.all_checkers:
            fix = suggest(model.checker, config.all_checkers)
            faults.append((f"models.{name}.checker", f"{model.checker!r} is not configured; {fix}"))
    for name, destination in config.destinations.items():
        if not (destination.url or config.redis_url):
            faults.append((f"destinations.{name}.url", "give the address of Redis here, or in `redis_url`"))
    return faults

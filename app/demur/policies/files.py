"""The policy files that a configuration names."""

import logging
from collections.abc import Sequence
from pathlib import Path

from demur.config import Config
from demur.core.errors import ConfigError, InputError
from demur.core.evidence import SignalSet
from demur.core.stamps import Stamp
from demur.policies.document import PolicyFile
from demur.runtime.files import read_text
from demur.signals.registry import KINDS

logger = logging.getLogger(__name__)

_REPLACED_BY_A_FILE = ("method", "reading", "alpha", "threshold", "opinions_below")


def read_policy(path: Path) -> PolicyFile:
    return PolicyFile.loads(read_text(path), str(path))


def read_files(config: Config) -> dict[str, PolicyFile]:
    """Each model's policy file, checked to use only what is configured."""
    files = {}
    for name, model in config.models.items():
        if model.policy is None:
            continue
        try:
            files[name] = read_policy(config.folder / model.policy)
        except InputError as error:
            raise ConfigError(f"models.{name}.policy: {error}") from None
        if missing := unconfigured(files[name].build().signals, config):
            raise ConfigError(f"models.{name}.policy: it uses {' and '.join(missing)}: configure that, or fit again")
        if ignored := [key for key in _REPLACED_BY_A_FILE if key in model.model_fields_set]:
            logger.warning("models.%s: the policy replaces %s.", name, ", ".join(ignored))
    return files


def unconfigured(signals: SignalSet, config: Config) -> list[str]:
    """The tables that these signals need, and that the configuration lacks."""
    missing = set()
    for name in signals:
        if KINDS[name.kind].asks == "surrogate" and name.source not in config.surrogates:
            missing.add(f'[surrogates."{name.source}"]')
        if KINDS[name.kind].asks == "opinion" and not config.model_named(name.source):
            missing.add(f'[models."{name.source}"]')
    return sorted(missing)


def warn_of_stamp(name: str, file: PolicyFile, configured: Stamp) -> None:
    if changes := file.changes_since(configured):
        logger.warning(
            "models.%s.policy is retired, and the default decides. %s Restore that, or collect new records and fit "
            "again. If only a server's address has changed, set its `server_id` to the old value.",
            name,
            why_retired(changes),
        )
    elif file.stamp is None:
        logger.warning(
            "models.%s.policy was fitted on imported records of %s, so Demur can't check that they came from the "
            "models and prompts in use. If they did not, its guarantee does not hold.",
            name,
            file.model,
        )


def why_retired(changes: Sequence[str]) -> str:
    return f"Its signals have changed since it was fitted: {'; '.join(changes)}."

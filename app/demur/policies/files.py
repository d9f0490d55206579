"""The policy files that a configuration names."""

import logging
from pathlib import Path

from demur.config import Config
from demur.core.errors import ConfigError, InputError
from demur.core.evidence import SignalSet
from demur.core.stamps import Stamp, differences
from demur.policies.document import PolicyFile
from demur.runtime.files import read_text
from demur.signals.consistency import CONSISTENCY
from demur.signals.grounding.signal import GROUNDING
from demur.signals.opinion import OPINION
from demur.signals.surrogate.judgement import JUDGEMENT
from demur.signals.surrogate.rivals import RIVALS
from demur.signals.surrogate.signal import SURROGATE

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
    surrogates = {each for kind in (SURROGATE, JUDGEMENT, RIVALS) for each in signals.sources(kind.name)}
    missing = [f'[surrogates."{each}"]' for each in sorted(surrogates) if each not in config.surrogates]
    missing += (f'[models."{each}"]' for each in signals.sources(OPINION.name) if not config.model_named(each))
    if not config.checkers and any(each in signals for each in (GROUNDING.named(), CONSISTENCY.named())):
        missing.append("[checkers.NAME]")
    return missing


def check_stamp(name: str, file: PolicyFile, configured: Stamp) -> None:
    if file.stamp is None:
        logger.warning(
            "models.%s.policy was fitted on imported records of %s, so Demur can't check that they came from the "
            "models and prompts in use. If they did not, its guarantee does not hold.",
            name,
            file.model,
        )
    elif changed := differences(file.stamp, configured):
        raise ConfigError(
            f"models.{name}.policy was made for another set-up: {'; '.join(changed)}. "
            "Restore that, or collect new records and fit again. If only a server's address has changed, set its "
            "`server_id` to the old value"
        )

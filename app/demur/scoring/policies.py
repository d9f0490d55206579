"""The policy that a model's configuration describes: a fitted file, or its own keys and the defaults."""

import logging
from dataclasses import replace
from pathlib import Path

from demur.config import EMBEDDED, Config, ModelConfig
from demur.core.errors import ConfigError, InputError
from demur.core.stamps import Stamp, differences
from demur.policies import defaults
from demur.policies.document import PolicyFile
from demur.policies.mixture import TIEBREAK_ALPHA, Mixture
from demur.policies.policy import Policy, SecondLook
from demur.policies.stack import OpinionBlend
from demur.runtime.files import read_text
from demur.signals.opinion import OPINION
from demur.signals.surrogate.signal import SURROGATE

logger = logging.getLogger(__name__)

_REPLACED_BY_A_FILE = ("method", "reading", "alpha", "threshold", "opinions_below")


def without_model(config: Config, *, confidence_stated: bool) -> Policy:
    name = config.first_surrogate
    if confidence_stated:
        return _with_thresholds(config, Mixture((name,), _default_alpha(config, name)), None)
    return _with_thresholds(config, Mixture((name,), 1.0, name="surrogate"), None)


def unfitted(config: Config, model: ModelConfig, model_id: str) -> Policy:
    first, *others = surrogates = model.surrogate or (config.first_surrogate,)
    preset = defaults.paper_alpha(
        model_id, config.surrogates[first].model, model.reading, sampled=model.method == "sc_mixture"
    )
    alpha = _first(
        TIEBREAK_ALPHA if model.method == "tiebreak" else model.alpha,
        None if others else preset,
        defaults.EMBEDDED_MAIN_ALPHA if model.provider == EMBEDDED else None,
        min(_default_alpha(config, name) for name in surrogates),
    )
    method = Mixture(surrogates, alpha, model.reading, model.method, model.samples)
    look = SecondLook(OpinionBlend(method, model.opinions, defaults.OPINION_WEIGHT), model.opinions_below)
    policy = _with_thresholds(config, method, model.threshold)
    return replace(policy, fallback_threshold=model.fallback_threshold, second_look=look if model.opinions else None)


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
        signals = files[name].build().signals
        missing = [
            f'[surrogates."{each}"]' for each in signals.sources(SURROGATE.name) if each not in config.surrogates
        ]
        missing += (f'[models."{each}"]' for each in signals.sources(OPINION.name) if not config.model_named(each))
        if missing:
            raise ConfigError(f"models.{name}.policy: it uses {' and '.join(missing)}: configure that, or fit again")
        if ignored := [key for key in _REPLACED_BY_A_FILE if key in model.model_fields_set]:
            logger.warning("models.%s: the policy replaces %s.", name, ", ".join(ignored))
    return files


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
            "Restore that, or collect new records and fit again"
        )


def _default_alpha(config: Config, surrogate: str) -> float:
    return defaults.EMBEDDED_ALPHA if config.surrogates[surrogate].kind == EMBEDDED else defaults.ALPHA


def _with_thresholds(config: Config, method: Mixture, chosen: float | None) -> Policy:
    """A threshold that the operator has chosen holds for every kind of question."""
    usual, for_judgements = defaults.THRESHOLD, defaults.JUDGEMENT_THRESHOLD
    if method.name == "surrogate":
        usual, for_judgements = defaults.SURROGATE_THRESHOLD, defaults.SURROGATE_JUDGEMENT_THRESHOLD
        chosen = config.surrogates[method.surrogates[0]].threshold if chosen is None else chosen
    return Policy(method, _first(chosen, usual), judgement_threshold=_first(chosen, for_judgements))


def _first(*candidates: float | None) -> float:
    return next(each for each in candidates if each is not None)

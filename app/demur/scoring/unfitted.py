"""The policies that a model's own keys and the defaults describe, for each kind of task."""

from dataclasses import dataclass, replace

from demur.config import EMBEDDED, Config, ModelConfig
from demur.core.evidence import SignalSet
from demur.core.task import Task
from demur.policies import defaults
from demur.policies.blends import Blend, Grounded
from demur.policies.method import Method
from demur.policies.mixture import TIEBREAK_ALPHA, Mixture
from demur.policies.policy import Policy, SecondLook
from demur.signals.consistency import CONSISTENCY
from demur.signals.formats import signal_set
from demur.signals.grounding import judging

# About 3,000 tokens. A surrogate with a small context would refuse more, where the checker takes any length.
MAX_CHARS_FOR_A_SURROGATE = 12_000


@dataclass(frozen=True, slots=True)
class Unfitted:
    """Without a checker, all four are the same."""

    usual: Policy
    free_text: Policy
    short_passages: Policy
    long_passages: Policy

    def for_task(self, task: Task) -> Policy:
        if task.options:
            return self.usual
        if not task.all_passages:
            return self.free_text
        length = sum(len(each.text) for each in task.messages) + sum(len(each.text) for each in task.passages)
        return self.short_passages if length <= MAX_CHARS_FOR_A_SURROGATE else self.long_passages


def without_model(config: Config, *, confidence_stated: bool) -> Unfitted:
    name = config.first_surrogate
    mixture = Mixture((name,), _default_alpha(config, name))
    if not confidence_stated:
        mixture = Mixture((name,), 1.0, name="surrogate")
    return _for_each_kind_of_task(config, mixture, None)


def of_model(config: Config, model: ModelConfig, model_id: str, surrogates: tuple[str, ...]) -> Unfitted:
    first, *others = surrogates
    preset = defaults.paper_alpha(
        model_id, config.surrogates[first].model, model.reading, sampled=model.method == "sc_mixture"
    )
    alpha = _first(
        TIEBREAK_ALPHA if model.method == "tiebreak" else model.alpha,
        None if others else preset,
        defaults.EMBEDDED_MAIN_ALPHA if model.provider == EMBEDDED else None,
        min(_default_alpha(config, name) for name in surrogates),
    )
    return _for_each_kind_of_task(config, Mixture(surrogates, alpha, model.reading, model.method, model.samples), model)


def _for_each_kind_of_task(config: Config, mixture: Mixture, model: ModelConfig | None) -> Unfitted:
    usual = _with_thresholds(config, mixture, model)
    if config.checker_of(model) is None:
        return Unfitted(usual, usual, usual, usual)
    free_text = usual
    if mixture.draws_samples:
        by_meaning = Blend(mixture, SignalSet.of([CONSISTENCY.named()]), defaults.CONSISTENCY_WEIGHT, CONSISTENCY.name)
        free_text = replace(usual, method=by_meaning, second_look=_second_look(by_meaning, model))
    # On a CPU, an embedded surrogate takes minutes over passages.
    served = tuple(name for name in mixture.surrogates if config.surrogates[name].kind != EMBEDDED)
    return Unfitted(
        usual,
        free_text,
        short_passages=_grounded(replace(mixture, surrogates=served), model),
        long_passages=_grounded(replace(mixture, surrogates=()), model),
    )


def _with_thresholds(config: Config, mixture: Mixture, model: ModelConfig | None) -> Policy:
    """A threshold that the operator has chosen holds for every kind of task."""
    chosen = model.threshold if model else None
    usual, for_judgements = defaults.THRESHOLD, defaults.JUDGEMENT_THRESHOLD
    if mixture.name == "surrogate":
        usual, for_judgements = defaults.SURROGATE_THRESHOLD, defaults.SURROGATE_JUDGEMENT_THRESHOLD
        chosen = config.surrogates[mixture.surrogates[0]].threshold if chosen is None else chosen
    return Policy(
        mixture,
        _first(chosen, usual),
        fallback_threshold=model.fallback_threshold if model else None,
        second_look=_second_look(mixture, model),
        judgement_threshold=_first(chosen, for_judgements),
    )


def _grounded(mixture: Mixture, model: ModelConfig | None) -> Policy:
    others = mixture if mixture.needs(has_options=False) else None
    look = _second_look(others, model) if others else None
    return Policy(
        Grounded(others),
        _first(model.threshold if model else None, judging.THRESHOLD),
        fallback_threshold=model.fallback_threshold if model else None,
        second_look=look and replace(look, method=Grounded(look.method)),
    )


def _second_look(first: Method, model: ModelConfig | None) -> SecondLook | None:
    if model is None or not model.opinions:
        return None
    with_opinions = Blend(first, signal_set(opinions=model.opinions), defaults.OPINION_WEIGHT, "opinions")
    return SecondLook(with_opinions, model.opinions_below)


def _default_alpha(config: Config, surrogate: str) -> float:
    return defaults.EMBEDDED_ALPHA if config.surrogates[surrogate].kind == EMBEDDED else defaults.ALPHA


def _first(*candidates: float | None) -> float:
    return next(each for each in candidates if each is not None)

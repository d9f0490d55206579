"""The policies that a model's own keys describe, where none is fitted. They are uncertified."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from demur.cases.values import figures_in
from demur.config import EMBEDDED, Config, ModelConfig
from demur.core.case import Case
from demur.core.evidence import SignalName, SignalSet
from demur.core.forms import Form
from demur.core.methods import MethodName
from demur.core.stamps import fingerprint
from demur.policies import grounded, mixture
from demur.policies.grounded import Grounded
from demur.policies.method import Method
from demur.policies.mixture import Blend, Mixture
from demur.policies.policy import Policy, Stage
from demur.signals.base import Setup
from demur.signals.consistency import CONSISTENCY
from demur.signals.formats import signal_set
from demur.signals.grounding.signal import GROUNDING
from demur.signals.linguistic import LINGUISTIC
from demur.signals.opinion import OPINION
from demur.signals.surrogate.signal import SURROGATE

THRESHOLD = 0.8
SURROGATE_THRESHOLD = 0.5
# A judgement has two outcomes, so a surrogate that knows nothing already gives it about a half.
JUDGEMENT_THRESHOLD = 0.85
SURROGATE_JUDGEMENT_THRESHOLD = 0.7
OPINION_WEIGHT = 0.5
CONSISTENCY_WEIGHT = 0.5
# Under `judge_when = "in_doubt"`, the checker's confidences between which the judge is asked.
IN_DOUBT = (0.15, 0.8)
# About 3,000 tokens. A surrogate with a small context would refuse more.
MAX_CHARS_FOR_A_SURROGATE = 12_000
_CHARS_OF_A_LABEL = 20
_MOST_FIGURES = 30

_WITHOUT_SAMPLES: dict[MethodName, MethodName] = {
    "sc_mixture": "mixture",
    "sc_hybrid": "linguistic",
    "sc_vanilla": "linguistic",
}


class _Situation(NamedTuple):
    """All that a default policy depends on, besides the configuration."""

    form: Form
    surrogates: tuple[str, ...]
    needs_support: bool = False
    checker_may_decide: bool = False
    distrusted: frozenset[SignalName] = frozenset()


class Defaults:
    """Without a `model`, those for requests that name none."""

    def __init__(self, config: Config, model: ModelConfig | None, setup: Setup) -> None:
        self._config = config
        self._model = model or ModelConfig(provider="openai", judge_when="never")
        self._setup = setup
        self._for = lru_cache(256)(self._build)

    @property
    def usual(self) -> Policy:
        """The one for options, by which a model is described."""
        return self._for(_Situation(Form("followed_up", "options"), self._setup.own_surrogates))

    @property
    def configured(self) -> SignalSet:
        """All that some default policy may ask for."""
        meaning = [CONSISTENCY.named()] if self._model.method in _WITHOUT_SAMPLES else []
        named = signal_set(linguistic=True, surrogates=self._setup.own_surrogates, others=meaning)
        return named | self.usual.signals | self.usual.vetoes

    @property
    def sees_images(self) -> bool:
        return self._setup.main is not None and self._setup.main.style.judges and self._model.judge_when != "never"

    def for_case(self, case: Case, distrusted: frozenset[SignalName] = frozenset()) -> Policy:
        may_decide = self._model.judge_when == "in_doubt" and _is_in_the_checkers_reach(case)
        distrusted = frozenset() if case.task.options or case.task.images else distrusted
        return self._for(
            _Situation(case.form, self._surrogates(case), case.checking == "support", may_decide, distrusted)
        )

    def for_an_audit(self, case: Case) -> SignalSet:
        """Every signal that is configured and suits the case, so that a later fit can choose among them."""
        policy = self.for_case(case)
        stated, opinions = self._has_stated(case.form), self._opinions(case.form)
        return (
            policy.signals
            | policy.vetoes
            | signal_set(linguistic=stated, surrogates=self._surrogates(case), opinions=opinions)
        )

    def _surrogates(self, case: Case) -> tuple[str, ...]:
        """Those that are worth asking. The embedded one takes minutes over passages, and adds little to a judge."""
        own, main = self._setup.own_surrogates, self._setup.main
        if case.task.images:
            return ()
        if case.task.options and case.checking != "support":
            return own
        if case.task.length + _CHARS_OF_A_LABEL * len(case.sources) > MAX_CHARS_FOR_A_SURROGATE:
            return ()
        is_asked_for = self._model.model_fields_set & {"surrogate", "alpha", "method"}
        if case.checking == "support" or (main and main.style.judges and not is_asked_for):
            return tuple(name for name in own if self._config.surrogates[name].kind != EMBEDDED)
        return own

    def _has_stated(self, form: Form) -> bool:
        return form.origin != "followed_up" or self._model.judge_when != "never"

    def _opinions(self, form: Form) -> list[str]:
        is_blind = "images" in form.extras
        return [name for name in self._model.opinions if not is_blind or self._setup.model_named(name).style.judges]

    def _build(self, situation: _Situation) -> Policy:
        stages, threshold = self._from_sources(situation) if situation.needs_support else self._from_models(situation)
        # A confidence that came with the answer costs nothing, whatever the method.
        is_stated = situation.form.origin != "followed_up" and LINGUISTIC.named() not in situation.distrusted
        policy = Policy(
            tuple(stages),
            threshold if self._model.threshold is None else self._model.threshold,
            signal_set(linguistic=is_stated, others=[] if situation.needs_support else [GROUNDING.named()]),
            fallback_threshold=self._model.fallback_threshold,
        )
        # It changes with the policy, so that decisions made under other settings can be told apart.
        return replace(policy, id=f"default-{fingerprint(repr(policy))}")

    def _from_sources(self, situation: _Situation) -> tuple[list[Stage], float]:
        model, form = self._model, situation.form
        judges = self._mixture(situation).signals
        opinions = _trusted(signal_set(opinions=self._opinions(form)), situation)
        if model.opinions_below is None:
            judges |= opinions
        stages = [Stage(Grounded(judges))]
        if situation.checker_may_decide:
            above, below = IN_DOUBT
            stages = [Stage(Grounded(judges.without(LINGUISTIC.name))), Stage(Grounded(judges), below, above)]
        if model.opinions_below is not None and opinions:
            stages.append(Stage(Grounded(judges | opinions), model.opinions_below))
        return stages, grounded.THRESHOLD

    def _from_models(self, situation: _Situation) -> tuple[list[Stage], float]:
        model, form, mixed = self._model, situation.form, self._mixture(situation)
        if not mixed.signals:  # any signal is better than none
            mixed = replace(mixed, surrogates=self._setup.own_surrogates)
        method: Method = mixed
        if model.method in _WITHOUT_SAMPLES and form.kind == "free_text" and "images" not in form.extras:
            method = Blend(mixed, SignalSet.of([CONSISTENCY.named()]), CONSISTENCY_WEIGHT, CONSISTENCY.name)
        stages = [Stage(method)]
        if opinions := _trusted(signal_set(opinions=self._opinions(form)), situation):
            stages.append(Stage(Blend(method, opinions, OPINION_WEIGHT, f"{OPINION.name}s"), model.opinions_below))
        is_judgement = form.kind != "options" and bool(mixed.signals.sources(SURROGATE.name))
        if mixed.name != "surrogate":
            return stages, JUDGEMENT_THRESHOLD if is_judgement else THRESHOLD
        chosen = self._config.surrogates[mixed.surrogates[0]].threshold
        usual = SURROGATE_JUDGEMENT_THRESHOLD if is_judgement else SURROGATE_THRESHOLD
        return stages, usual if chosen is None else chosen

    def _mixture(self, situation: _Situation) -> Mixture:
        """The configured method, as far as the case allows it."""
        model, form = self._model, situation.form
        surrogates = tuple(each for each in situation.surrogates if SURROGATE.named(each) not in situation.distrusted)
        name = model.method
        if form.kind == "free_text" or "images" in form.extras:
            name = _WITHOUT_SAMPLES.get(name, name)
        has_stated = self._has_stated(form) and LINGUISTIC.named() not in situation.distrusted
        if name in ("linguistic", "tiebreak", "mixture") and not has_stated:
            name = "surrogate"
        elif name == "surrogate" and "images" in form.extras:
            name = "linguistic"
        return Mixture(surrogates, self._alpha(), model.reading, name, model.samples)

    def _alpha(self) -> float:
        model, main = self._model, self._setup.main
        surrogates = [self._config.surrogates[name] for name in self._setup.own_surrogates]
        if model.method == "tiebreak":
            return mixture.TIEBREAK_ALPHA
        if model.alpha is not None:
            return model.alpha
        if main and len(surrogates) == 1:
            sampled = model.method == "sc_mixture"
            if alpha := mixture.paper_alpha(main.upstream.model, surrogates[0].model, model.reading, sampled=sampled):
                return alpha
        if model.provider == EMBEDDED:
            return mixture.EMBEDDED_MAIN_ALPHA
        return mixture.EMBEDDED_ALPHA if any(each.kind == EMBEDDED for each in surrogates) else mixture.ALPHA


def _is_in_the_checkers_reach(case: Case) -> bool:
    """It can't tell a needless refusal, a missing field, the wrong action, or whether a new figure was worked out."""
    if case.form.origin != "followed_up" or case.form.extras & {"json", "call", "images"}:
        return False
    claims = [part.asserted for part in case.parts if part.plainly_claims]
    figures = {figure.written for claim in claims for figure in figures_in(claim)}
    if not claims or len(figures) > _MOST_FIGURES:
        return False
    return all(any(figure in source.text for source in case.sources) for figure in figures)


def _trusted(signals: SignalSet, situation: _Situation) -> SignalSet:
    return SignalSet.of(name for name in signals if name not in situation.distrusted)

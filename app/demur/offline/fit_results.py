"""An account of a fit, in plain words."""

from collections.abc import Iterator

import numpy as np

from demur.core.evidence import SignalName, SignalSet
from demur.fitting.fitting import Fit, Request, scores_under
from demur.fitting.screen import label_of
from demur.fitting.split import FITTING_SHARE
from demur.guarantee.attempt import Attempt
from demur.guarantee.certifying import Curve, certify, labels_needed
from demur.guarantee.target import Target, fewest_accepted
from demur.signals.linguistic import LINGUISTIC
from demur.signals.opinion import OPINION
from demur.signals.samples import SAMPLES

_RETRY_WARNING = (
    "The probability holds for one attempt. Fitting these labels again with other options, or adding a few at a time "
    "until a threshold passes, uses it up."
)


def account(fit: Fit, request: Request, attempt: Attempt | None, target: Target | None) -> Iterator[str]:
    policy = fit.policy
    losses = ", ".join(f"{name} {loss:.3f}" for name, loss in fit.losses.items())
    basis = f"log loss out of fold: {losses}" if losses else "too few, or too few wrong, to try the stack"
    yield f"Method: {policy.method.name}, using {_list(policy.signals)}."
    yield f"It was chosen on {len(fit.parts.fitting)} labels ({basis})."
    if (below := policy.stages[-1].below) is not None:
        share = request.opinion_share
        yield f"Opinions are asked under a confidence of {below:.3f}: about {share:.0%} of the time."
    if target is None or attempt is None:
        accepted = np.mean(scores_under(policy, fit.parts.typical or fit.parts.fitting) >= policy.threshold)
        yield f"The threshold {policy.threshold:.4f} accepts about {accepted:.0%} of answers like these."
        yield "Nothing is promised about their errors. --max-error gives a guarantee."
        return
    if not (fit.parts.typical or fit.parts.certifying):
        yield (
            "None of these labels can certify, however many there are: they are not from a random sample, as thumbs "
            "are not. Have people judge answers that are drawn at random, or leave --max-error out for no promise."
        )
        return
    yield from (
        _refusal(attempt.curve, target) if attempt.passed is None else _promise(attempt.curve, attempt.passed, target)
    )
    yield _RETRY_WARNING


def _promise(curve: Curve, passed: int, target: Target) -> Iterator[str]:
    accepted, wrong = curve.accepted[passed], curve.wrong[passed]
    yield (
        f"The threshold {curve.thresholds[passed]:.4f} accepts about {accepted / curve.labels:.0%} of answers: "
        f"{accepted:.0f} of {curve.labels} held back from fitting, {wrong:.0f} of them wrong."
    )
    yield (
        f"Promise: with probability {_percent(1 - target.delta)}, at most {_percent(target.max_error)} of the accepted "
        "answers are wrong, as long as these records are a uniform sample of the traffic."
    )
    gains, best = [], accepted
    for multiple in (2, 5):
        place = certify(curve.with_labels(curve.labels * multiple), target)
        if place is not None and curve.accepted[place] > best:
            best = curve.accepted[place]
            gains.append(f"{multiple} times the labels would accept about {best / curve.labels:.0%}")
    yield f"At a guess, {', and '.join(gains)}." if gains else "More labels would probably accept no more."


def _refusal(curve: Curve, target: Target) -> Iterator[str]:
    yield f"No threshold can be certified at {_percent(target.max_error)} error on the {curve.labels} labels held back."
    fewest = fewest_accepted(target.max_error, target.delta)
    if curve.labels and (needed := labels_needed(curve, target)):
        more = (needed - curve.labels) / (1 - FITTING_SHARE)
        yield f"About {more:,.0f} more labels would probably do, if they are a random sample."
    elif curve.labels < fewest:
        yield f"It takes at least {fewest - curve.labels:,} more labels from a random sample, even with none wrong."
    else:
        yield (
            "More labels are unlikely to help, as even the surest answers are wrong about that often. "
            "Allow more error, or add a stronger surrogate or an opinion."
        )


def _list(signals: SignalSet) -> str:
    def in_words(name: SignalName) -> str:
        match name.kind:
            case LINGUISTIC.name:
                return "the stated confidence"
            case SAMPLES.name:
                return f"{signals.draws[name]} samples"
            case OPINION.name:
                return f"the opinion of {name.source}"
            case _:
                return label_of(name)

    return ", ".join(map(in_words, signals))


def _percent(share: float) -> str:
    return f"{100 * share:.4g}%"

"""Is the promise kept over a model's whole life, and what does keeping it cost?

    python -m bench.life [--runs 1000] [--compared 200] [--world NAME]

Audits arrive in a world whose truth is known. The service looks, promotes and raises alarms as the worker does.
A life is broken if any policy that was certified in it, at any of its thresholds, has a true error over the limit.
"""

import argparse
import itertools
from dataclasses import dataclass, replace

import numpy as np

from bench import promise
from bench.promise import TARGET, World, certify
from demur.core.arrays import Bools
from demur.core.errors import NotCertifiedError
from demur.core.forms import Form
from demur.core.stamps import FORM
from demur.fitting.fitting import Request, scores_under
from demur.guarantee import earning
from demur.guarantee.alarm import alarm_at
from demur.guarantee.looks import plan
from demur.policies.policy import Policy

AUDITS = 5000
FORM_OF_EXAMS = Form("generated", "options")

WORLDS = {
    **promise.WORLDS,
    # The error rises evenly with the share accepted, so every bit of caution costs coverage.
    "even slope": [
        (stated, surrogate, 0.16 * (1 - surrogate))
        for stated, surrogate in itertools.product((0.8, 0.9, 1.0), np.linspace(0.01, 0.99, 50).tolist())
    ],
}


@dataclass(frozen=True)
class Life:
    broken: bool
    alarms: int
    first_promise_at: int | None
    accepted: float


class Simulation:
    def __init__(self, world: World, seed: int, audits: int = AUDITS) -> None:
        self._cases = [replace(case, forms=frozenset([FORM_OF_EXAMS])) for case in promise.cases_of(world)]
        self._errors = np.array([error for _, _, error in world])
        chance = np.random.default_rng(seed)
        self._drawn = chance.integers(len(world), size=audits)
        self._wrong = chance.random(audits) < self._errors[self._drawn]
        self._audits = [
            replace(self._cases[case], id=f"{seed}-{row}", correct=not wrong, stamp={FORM: str(FORM_OF_EXAMS)})
            for row, (case, wrong) in enumerate(zip(self._drawn.tolist(), self._wrong.tolist(), strict=True))
        ]

    def live(self, start: int = 0) -> Life:
        """From the audit `start` to the last. An alarm begins another life."""
        live: Policy | None = None
        broken, first_promise_at, watched = False, None, list[int]()
        for look, following in itertools.pairwise(plan(TARGET)):
            if (now := start + look.audits) > len(self._audits):
                break
            audits = self._audits[start:now]
            attempt = earning.look_at(audits, Request(), TARGET, look).attempt
            candidate = attempt.certified(TARGET) if attempt else None
            if candidate and candidate.certificate:
                thresholds = candidate.threshold, *candidate.certificate.stricter_thresholds
                broken |= any(self._breaks(candidate, each) for each in thresholds)
                first_promise_at = first_promise_at or now
                if live is None or earning.covered(candidate, audits).sum() > earning.covered(live, audits).sum():
                    live = candidate
            if live:
                served = np.arange(now, min(start + following.audits, len(self._audits)))
                watched += served[self._accepts(live, live.threshold)[self._drawn[served]]].tolist()
                if rung_at := alarm_at(self._wrong[watched], TARGET.max_error, TARGET.delta):
                    later = self.live(watched[rung_at - 1] + 1)
                    return Life(broken or later.broken, later.alarms + 1, first_promise_at, later.accepted)
        return Life(broken, 0, first_promise_at, self._share_accepted(live))

    def one_fit(self) -> float:
        """The share accepted by one `demur fit` on all the same labels."""
        try:
            return self._share_accepted(certify(self._audits))
        except NotCertifiedError:
            return 0.0

    def _accepts(self, policy: Policy, threshold: float) -> Bools:
        return scores_under(policy, self._cases) >= threshold

    def _breaks(self, policy: Policy, threshold: float) -> bool:
        return bool(self._errors[self._accepts(policy, threshold)].mean() > TARGET.max_error)

    def _share_accepted(self, policy: Policy | None) -> float:
        return float(self._accepts(policy, policy.threshold).mean()) if policy else 0.0


def audits_to_notice(before: float, after: float, good_run: int, runs: int) -> list[int]:
    """How many accepted audits it takes the alarm, from the moment that the error changes."""
    chance, delays = np.random.default_rng(0), []
    rates = np.r_[np.full(good_run, before), np.full(12_000, after)]
    for _ in range(runs):
        rung_at = alarm_at(chance.random(len(rates)) < rates, TARGET.max_error, TARGET.delta) or len(rates)
        if rung_at > good_run:
            delays.append(rung_at - good_run)
    return delays


def report_lives(name: str, runs: int, compared: int, audits: int) -> None:
    lives, one_fits = [], []
    for seed in range(runs):
        simulation = Simulation(WORLDS[name], seed, audits)
        lives.append(simulation.live())
        if seed < compared:
            one_fits.append(simulation.one_fit())
    promised = [life.first_promise_at for life in lives if life.first_promise_at]
    print(
        f"{name}: broken in {np.mean([life.broken for life in lives]):.1%} of {runs} lives, "
        f"an alarm in {np.mean([life.alarms > 0 for life in lives]):.1%}, a promise in {len(promised) / runs:.1%}"
        + (f" (median: at {np.median(promised):.0f} audits)" if promised else ""),
        f"  at {audits} audits it accepts {np.mean([life.accepted for life in lives[:compared]]):.1%}, "
        f"and one fit {np.mean(one_fits):.1%} ({len(one_fits)} lives)",
        sep="\n",
        flush=True,
    )


def report_alarms(runs: int) -> None:
    for (before, after), good_run in itertools.product(((0.05, 0.1), (0.04, 0.08), (0.04, 0.2)), (0, 2000)):
        median, slow = np.quantile(audits_to_notice(before, after, good_run, runs), [0.5, 0.9])
        print(f"{before:.0%} to {after:.0%} after {good_run} audits: noticed in {median:.0f}, or {slow:.0f} (90%)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--compared", type=int, default=200, help="How many lives are set beside one fit.")
    parser.add_argument("--audits", type=int, default=AUDITS)
    parser.add_argument("--world", choices=[*WORLDS, "alarm"], action="append")
    options = parser.parse_args()
    for name in options.world or [*WORLDS, "alarm"]:
        if name == "alarm":
            report_alarms(options.runs)
        else:
            report_lives(name, options.runs, options.compared, options.audits)


if __name__ == "__main__":
    main()

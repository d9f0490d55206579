"""Is the promise kept when ordinary things go wrong with its audits?

    python -m bench.mishaps [--runs 400]

Each life has 2,400 audits, in a world whose truth is known. It is broken if a policy that stands at its end has a true
error over the limit. Beside each is the same life with the mishap ignored.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from bench import promise
from bench.intervals import share
from bench.life import FORM_OF_EXAMS, WORLDS
from bench.promise import TARGET, World
from demur.core.evidence import Evidence
from demur.core.failures import Cause, Failure
from demur.core.records import Record
from demur.core.stamps import FORM
from demur.fitting.fitting import Request, scores_under
from demur.guarantee import earning
from demur.guarantee.alarm import alarm_at
from demur.guarantee.looks import PlannedLook, on_rescored_audits, plan
from demur.policies.policy import Policy
from demur.scoring.auditing import not_gathered
from demur.signals.linguistic import LINGUISTIC
from demur.signals.surrogate.signal import SURROGATE

AUDITS = 2400
_SETUPS = 6
_LOOKS = list(takewhile(lambda look: look.audits <= AUDITS, plan(TARGET)))
_SURROGATE = SURROGATE.named("s")


class Life:
    """Each method says whether the life is broken: as Demur handles the mishap, and with it ignored."""

    def __init__(self, world: World, seed: int) -> None:
        self._chance = np.random.default_rng(seed)
        self._errors = np.array([error for _, _, error in world])
        self._cases = [replace(each, forms=frozenset([FORM_OF_EXAMS])) for each in promise.cases_of(world)]
        self._drawn = self._chance.integers(len(world), size=AUDITS)
        self._wrong = self._chance.random(AUDITS) < self._errors[self._drawn]

    def verdicts_are_overruled(self) -> tuple[bool, bool]:
        """Reviewers miss half of the wrong answers, which are found after the look."""
        missed = self._wrong & (self._chance.random(AUDITS) < 0.5)
        true = self._audits(self._cases)
        lenient = [replace(each, correct=True) if was else each for each, was in zip(true, missed, strict=True)]
        look = _LOOKS[-1]
        if (first := _certified(lenient, look)) is None:
            return False, False
        standing = _certified(true, look) if earning.rests_on(first, true, missed.tolist()) else first
        return self._breaks(standing, self._cases), self._breaks(first, self._cases)

    def signals_never_come(self) -> tuple[bool, bool]:
        """The surrogate is too slow for a third of the wrong answers."""
        is_slow = self._wrong & (self._chance.random(AUDITS) < 1 / 3)
        timeout = Evidence("", failures=(Failure(_SURROGATE.kind, Cause.TIMEOUT, "", _SURROGATE.source),))

        def is_broken(marked: Callable[[Evidence], Evidence]) -> bool:
            audits = [
                replace(each, evidence=marked(_only_stated(each.evidence))) if slow else each
                for each, slow in zip(self._audits(self._cases), is_slow, strict=True)
            ]
            return any(self._breaks(_certified(audits, look), self._cases) for look in _LOOKS)

        return is_broken(lambda each: not_gathered(each, [_SURROGATE])), is_broken(
            lambda each: each.merged_with([timeout])
        )

    def setups_are_tried(self) -> tuple[bool, bool]:
        """One surrogate after another, each with noise of its own, is tried on the same audits until one passes."""
        setups = [self._with_noise() for _ in range(_SETUPS)]

        def is_broken(spent: Callable[[PlannedLook, int], PlannedLook]) -> bool:
            for failed, cases in enumerate(setups):
                if policy := _certified(self._audits(cases), spent(_LOOKS[-1], failed)):
                    return self._breaks(policy, cases)
            return False

        return is_broken(on_rescored_audits), is_broken(lambda look, _: look)

    def an_audit_waits(self) -> tuple[bool, bool]:
        """The error quadruples under a promise, and the tenth audit is never judged. Broken if no alarm rises."""
        wrong = self._chance.random(AUDITS) < 4 * TARGET.max_error
        wrong[9] = False
        handled, ignored = (alarm_at(each, TARGET.max_error, TARGET.delta) is None for each in (wrong, wrong[:9]))
        return handled, ignored

    def _audits(self, cases: Sequence[Record]) -> list[Record]:
        stamp = {FORM: str(FORM_OF_EXAMS)}
        return [
            replace(cases[case], id=str(row), correct=not wrong, stamp=stamp)
            for row, (case, wrong) in enumerate(zip(self._drawn.tolist(), self._wrong.tolist(), strict=True))
        ]

    def _with_noise(self) -> list[Record]:
        shuffled = self._chance.permutation(len(self._cases))
        is_noisy = self._chance.random(len(self._cases)) < 0.3
        return [
            replace(each, evidence=self._cases[other].evidence) if noisy else each
            for each, other, noisy in zip(self._cases, shuffled, is_noisy, strict=True)
        ]

    def _breaks(self, policy: Policy | None, cases: Sequence[Record]) -> bool:
        if policy is None or policy.certificate is None:
            return False
        scores = scores_under(policy, cases)
        thresholds = policy.threshold, *policy.certificate.stricter_thresholds
        accepted = (scores >= each for each in thresholds)
        return any(each.any() and self._errors[each].mean() > TARGET.max_error for each in accepted)


MISHAPS = (Life.verdicts_are_overruled, Life.signals_never_come, Life.setups_are_tried, Life.an_audit_waits)


def _certified(audits: Sequence[Record], look: PlannedLook) -> Policy | None:
    return earning.look_at(audits[: look.audits], Request(), TARGET, look).certified(TARGET)


def _only_stated(evidence: Evidence) -> Evidence:
    return replace(evidence, observations={LINGUISTIC.named(): evidence.observations[LINGUISTIC.named()]})


def broken_lives(mishap: Callable[[Life], tuple[bool, bool]], world: World, runs: int) -> tuple[int, int]:
    handled, ignored = np.sum([mishap(Life(world, seed)) for seed in range(runs)], axis=0)
    return int(handled), int(ignored)


def report(runs: int) -> Iterator[str]:
    for mishap in MISHAPS:
        for name, world in WORLDS.items():
            handled, ignored = broken_lives(mishap, world, runs)
            yield f"{mishap.__name__}, {name}: broken in {share(handled, runs)}; if ignored, in {ignored}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=400)
    for line in report(parser.parse_args().runs):
        print(line, flush=True)


if __name__ == "__main__":
    main()

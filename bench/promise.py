"""How often is the promise broken, in worlds whose truth is known?

    python -m bench.promise [--runs 1000]

Each run draws records, fits and certifies a policy as `demur fit` does, and works out its true error exactly.
"""

import argparse
import itertools
from dataclasses import replace

import numpy as np

from demur.core.errors import NotCertifiedError
from demur.core.evidence import CORRECT, INCORRECT
from demur.core.records import Record
from demur.fitting import fitting
from demur.guarantee.attempt import Attempt
from demur.guarantee.target import Target
from demur.policies.policy import Policy
from demur.signals.formats import evidence_of

TARGET = Target(max_error=0.05, delta=0.05)
_SURROGATE = np.linspace(0.05, 0.95, 19).tolist()

World = list[tuple[float, float, float]]

# Each world is a list of equally likely cases: (stated confidence, surrogate's probability, true error rate).
WORLDS: dict[str, World] = {
    # Accepting the first two groups is just over the limit, at 5.2%.
    "heavy ties": [(1.0, 0.9, 0.02)] * 3 + [(0.9, 0.9, 0.084)] * 3 + [(0.8, 0.5, 0.3)] * 2,
    "overconfident top scores": [
        (stated, surrogate, 0.15 if (stated, surrogate > 0.8) == (1.0, True) else 0.005 + 0.14 * (1 - surrogate) ** 2)
        for stated, surrogate in itertools.product((0.8, 0.9, 1.0), _SURROGATE)
    ],
    # Every threshold is just over the limit, which is the hardest case for the test.
    "no valid threshold": [
        (stated, surrogate, 0.051) for stated, surrogate in itertools.product((0.8, 0.9, 1.0), _SURROGATE)
    ],
}


def cases_of(world: World) -> list[Record]:
    return [
        Record("", "model", evidence_of("A", stated, {"s": {CORRECT: p, INCORRECT: 1 - p}})) for stated, p, _ in world
    ]


def certify(records: list[Record]) -> Policy | None:
    """As `demur fit` does."""
    fitted = fitting.fit(records, fitting.Request(), notify=lambda note: None, to_certify=True)
    return Attempt.of(fitted, TARGET).certified(TARGET)


def simulate(world: World, runs: int, labels: int = 1500) -> tuple[float, float]:
    """The shares of runs that certify a threshold, and that certify one whose true error is over the limit."""
    cases = cases_of(world)
    errors = np.array([error for _, _, error in world])
    chance, certified, broken = np.random.default_rng(0), 0, 0
    for run in range(runs):
        drawn = chance.integers(len(world), size=labels)
        right = (chance.random(labels) >= errors[drawn]).tolist()
        records = [replace(cases[case], id=f"{run}-{row}", correct=right[row]) for row, case in enumerate(drawn)]
        try:
            policy = certify(records)
        except NotCertifiedError:
            continue
        if policy is not None:
            rulings = [policy.rule(case.evidence) for case in cases]
            accepted = [each is not None and each.reason is None for each in rulings]
            certified += 1
            broken += errors[accepted].mean() > TARGET.max_error
    return certified / runs, broken / runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    for name, world in WORLDS.items():
        certified, broken = simulate(world, runs)
        print(f"{name:28}certified in {certified:.1%} of runs, promise broken in {broken:.1%}")


if __name__ == "__main__":
    main()

"""One attempt to certify a fitted policy, on the records that were held back from fitting it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from demur.core.arrays import Bools
from demur.core.records import Record
from demur.fitting.fitting import Fit, scores_under
from demur.guarantee.certifying import Curve, Grid, passes
from demur.guarantee.target import Target
from demur.policies.policy import Certificate, Policy


@dataclass(frozen=True)
class Attempt:
    """`passes` marks the certified places in `curve`."""

    fit: Fit
    curve: Curve
    passes: Bools

    @classmethod
    def of(cls, fit: Fit, target: Target, *, aims_delta: bool = False) -> "Attempt":
        """With `aims_delta`, the fitting records say where in the curve δ is best spent."""
        typical = fit.parts.typical or fit.parts.fitting
        # The policy and the grid are frozen here, before any certifying record is looked at.
        grid = Grid.of(scores_under(fit.policy, typical))
        preview = curve_of(fit.policy, typical, grid) if aims_delta else None
        curve = curve_of(fit.policy, fit.parts.certifying, grid)
        return cls(fit, curve, passes(curve, target, preview))

    @property
    def passed(self) -> int | None:
        """The place of the most lenient threshold that was certified, if any was."""
        return self.curve.grid.most_lenient(self.passes)

    def certified(self, target: Target) -> Policy | None:
        if self.passed is None:
            return None
        threshold, held_back = float(self.curve.thresholds[self.passed]), self.fit.parts.certifying
        round_ones = self.curve.thresholds[self.passes & self.curve.grid.is_round]
        stricter = tuple(sorted(round_ones[round_ones > threshold].tolist()))
        return replace(
            self.fit.policy,
            threshold=threshold,
            forms=frozenset(form for record in held_back for form in record.forms),
            certificate=Certificate(target.max_error, round(1 - target.delta, 12), len(held_back), stricter),
        )


def curve_of(policy: Policy, records: Sequence[Record], grid: Grid) -> Curve:
    correct = np.array([record.correct for record in records], bool)
    return Curve.of(grid, scores_under(policy, records), correct)

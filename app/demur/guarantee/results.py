"""A look's outcome as the ledger keeps it."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

from demur.core.oversight import CurvePoint, Look
from demur.guarantee.attempt import Attempt
from demur.guarantee.earning import Outcome
from demur.guarantee.looks import PlannedLook
from demur.guarantee.target import Target
from demur.ledger.audits import Audit
from demur.policies.document import PolicyFile


def as_look(
    outcome: Outcome, target: Target, planned: PlannedLook, used: Sequence[Audit], file: PolicyFile | None
) -> Look:
    fit = outcome.attempt.fit if outcome.attempt else None
    points = _points(outcome.attempt) if outcome.attempt else []
    return Look(
        created_at=datetime.now(UTC),
        audits=planned.audits,
        rescored=sum(each.is_rescored for each in used),
        fitted_on=len(fit.parts.fitting) if fit else 0,
        certified_on=len(fit.parts.certifying) if fit else 0,
        first_audit_at=datetime.fromtimestamp(used[0].created_at, UTC),
        last_audit_at=datetime.fromtimestamp(used[-1].created_at, UTC),
        max_error=target.max_error,
        delta_spent=planned.delta,
        policy=file.name if file else None,
        accepted_share=max(each.accepted_share for each in points if each.certified) if file else None,
        audits_needed=outcome.audits_needed,
        note=outcome.note,
        curve=points,
    )


def _points(attempt: Attempt) -> list[CurvePoint]:
    curve, passes = attempt.curve, attempt.passes
    points = {
        curve.thresholds[place]: CurvePoint(
            threshold=curve.thresholds[place],
            accepted_share=curve.accepted[place] / curve.labels,
            error=curve.wrong[place] / curve.accepted[place],
            certified=bool(passes[curve.thresholds == curve.thresholds[place]].any()),
        )
        for place in np.flatnonzero(~curve.grid.is_round & (curve.accepted > 0))
    }
    return list(points.values())

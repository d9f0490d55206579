"""Keeps each model's guarantee: raises the alarm when audits break it, and earns one as audits are answered."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

from demur.config import Config
from demur.core.oversight import CurvePoint, Look, Tally
from demur.core.records import Record
from demur.fitting.fitting import Request
from demur.guarantee import earning
from demur.guarantee.alarm import alarm_at
from demur.guarantee.attempt import Attempt
from demur.guarantee.history import History
from demur.guarantee.looks import PlannedLook, latest_look
from demur.guarantee.screening import failing_judges
from demur.guarantee.target import Target
from demur.ledger import audits, looks, policies, setups
from demur.ledger.audits import Audit
from demur.ledger.database import Database
from demur.ledger.looks import Series
from demur.ledger.policies import StoredPolicy
from demur.policies.document import PolicyFile
from demur.policies.files import read_files

logger = logging.getLogger(__name__)

# Where `opinions_below` says that opinions are for doubtful answers, an earned policy asks them for this share.
OPINION_SHARE = 0.3
_TRIAL_AUDITS = 2000


class Keeper:
    """Any number may run against one ledger. Every call blocks."""

    def __init__(self, config: Config, database: Database) -> None:
        self._config = config
        self._database = database
        files = read_files(config)
        self._unregistered = {name: files.get(name) for name in config.models}
        self._tried_on: dict[int, list[Audit]] = {}
        self._screened_on: dict[str, list[Audit]] = {}

    def keep(self) -> None:
        if self._unregistered:
            self._database.write(policies.register_files, self._unregistered)
            self._unregistered = {}
        models = list(filter(self._config.is_watched, self._config.models))
        for step in (self._watch, self._earn, self._screen):  # no alarm waits for another model's fit
            for model in models:
                step(self._database.read(History.read, model, self._config.guarantee_of(model)))

    def _watch(self, history: History) -> None:
        # A retired file may still be served by a gateway whose configuration names it.
        in_use = (each for each in history.policies if each.promises and (each.decides or each.source == "file"))
        for policy in in_use:
            promise = policy.file.guarantee
            assert promise is not None
            wrong = np.array([each.wrong for each in history.watched(policy)], bool)
            if count := alarm_at(wrong, promise.max_error, 1 - promise.probability):
                note = f"{wrong[:count].sum()} of {count} audited answers that were accepted under it were wrong."
                if self._database.write(policies.raise_alarm, policy, note, self._config):
                    logger.error("The guarantee of %s (policy %s) is withdrawn: %s", history.model, policy.id, note)

    def _earn(self, history: History) -> None:
        for segment in history.segments:
            if (series := history.series(segment)) is None:
                continue
            answered = audits.answered(history.drawn_for(series))
            planned = latest_look(Target(series.max_error, series.delta), len(answered))
            is_new = planned and all(made.audits < planned.audits for made in history.looks.get(series.id, ()))
            if planned and is_new and self._database.write(looks.claim, series, planned.audits):
                self._look(history, series, planned, answered[: planned.audits])
            elif shadow := history.shadow(segment):
                self._try_out(shadow, history.audits_of(segment))

    def _screen(self, history: History) -> None:
        latest = history.latest_judged()
        if history.stamp is None or self._screened_on.get(history.model, []) == latest:
            return
        failing = failing_judges(self._database.read(audits.records, latest))
        if failing != self._database.read(setups.distrusted, history.model, history.stamp):
            logger.warning(
                "Judges of %s that fail the screen: %s.", history.model, ", ".join(map(str, failing)) or "none"
            )
            self._database.write(setups.note_distrusted, history.model, history.stamp, failing)
        self._screened_on[history.model] = latest

    def _look(self, history: History, series: Series, planned: PlannedLook, used: Sequence[Audit]) -> None:
        logger.info("Fitting %s on %d audits (series %s).", history.model, planned.audits, series.id)
        records = self._database.read(audits.records, used)
        outcome = earning.look_at(
            records, self._request(history.model), Target(series.max_error, series.delta), planned
        )
        file, promote = None, False
        if certified := outcome.attempt and outcome.attempt.certified(Target(series.max_error, series.delta)):
            file = PolicyFile.of(history.model, certified, origin=f"{series.id} at {planned.audits}")
            is_automatic = history.settings is not None and history.settings.promote == "auto"
            promote = is_automatic and _is_better(file, history.deciding(series.segment), records)
        look = _as_look(outcome, series, planned, used, file)
        look = self._database.write(looks.finish, series, look, file, promote=promote)
        logger.info("%s at %d audits: %s", history.model, planned.audits, look.note)

    def _request(self, name: str) -> Request:
        model = self._config.models[name]
        share = 1.0 if model.opinions_below is None else OPINION_SHARE
        return Request(opinions=model.opinions, opinion_share=share, reading=model.reading)

    def _try_out(self, shadow: StoredPolicy, drawn: Sequence[Audit]) -> None:
        """Audits are a sample of the live traffic, with every signal that a shadow could need."""
        later = [each for each in drawn if each.created_at > shadow.created_at][-_TRIAL_AUDITS:]
        if self._tried_on.get(shadow.number, []) == later:
            return
        records = self._database.read(audits.records, later)
        covered = earning.covered(shadow.file.build(), records)
        verdicts = [each.wrong for each, is_covered in zip(later, covered, strict=True) if is_covered]
        judged = len(verdicts) - verdicts.count(None)
        tally = Tally(audits=len(later), accepted=len(verdicts), judged=judged, wrong=verdicts.count(True))
        self._database.write(policies.note_trial, shadow, tally)
        self._tried_on[shadow.number] = later


def _is_better(candidate: PolicyFile, current: StoredPolicy | None, records: Sequence[Record]) -> bool:
    """All that a series certifies holds at once, so choosing among them by these same audits costs no δ."""
    new, old = candidate.guarantee, current.file.guarantee if current and current.promises else None
    if not (current and old and new) or (old.max_error, old.probability) != (new.max_error, new.probability):
        return True
    return bool(
        earning.covered(candidate.build(), records).sum() > earning.covered(current.file.build(), records).sum()
    )


def _as_look(
    outcome: earning.Outcome, series: Series, planned: PlannedLook, used: Sequence[Audit], file: PolicyFile | None
) -> Look:
    fit = outcome.attempt.fit if outcome.attempt else None
    points = _points(outcome.attempt) if outcome.attempt else []
    return Look(
        created_at=datetime.now(UTC),
        audits=planned.audits,
        fitted_on=len(fit.parts.fitting) if fit else 0,
        certified_on=len(fit.parts.certifying) if fit else 0,
        first_audit_at=datetime.fromtimestamp(used[0].created_at, UTC),
        last_audit_at=datetime.fromtimestamp(used[-1].created_at, UTC),
        max_error=series.max_error,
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

"""Keeps each model's guarantee: raises the alarm when audits break it, and earns one as audits are answered."""

import logging
from collections.abc import Sequence

import numpy as np

from demur.config import Config
from demur.core.oversight import Look, Tally
from demur.core.records import Record
from demur.fitting.fitting import Request
from demur.guarantee import earning, trouble
from demur.guarantee.alarm import alarm_at
from demur.guarantee.history import History, last_change
from demur.guarantee.looks import PlannedLook, latest_look, on_rescored_audits
from demur.guarantee.results import as_look
from demur.guarantee.screening import failing_judges
from demur.guarantee.target import Target
from demur.ledger import audits, looks, policies, setups
from demur.ledger.audits import Audit
from demur.ledger.database import Database
from demur.ledger.looks import Series, Verdicts
from demur.ledger.policies import StoredPolicy
from demur.policies.document import PolicyFile
from demur.policies.files import read_files

logger = logging.getLogger(__name__)

# Where `opinions_below` says that opinions are for doubtful answers, an earned policy asks them for this share.
OPINION_SHARE = 0.3


class Keeper:
    """Any number may run against one ledger. Every call blocks."""

    def __init__(self, config: Config, database: Database) -> None:
        self._config = config
        self._database = database
        files = read_files(config)
        self._unregistered = {name: files.get(name) for name in config.models}
        self._tried_on: dict[int, list[Audit]] = {}
        self._screened_on: dict[str, list[Audit]] = {}
        self._kept_at: dict[str, object] = {}

    def keep(self) -> None:
        if self._unregistered:
            self._database.write(policies.register_files, self._unregistered)
            self._unregistered = {}
        watched = filter(self._config.is_watched, self._config.models)
        latest = {model: self._database.read(last_change, model) for model in watched}
        changed = [model for model in latest if latest[model] != self._kept_at.get(model)]
        for step in (self._watch, self._check_again):  # no alarm waits for another model's fit
            for model in changed:
                step(self._history(model))
        for model in changed:
            history = self._history(model)
            is_settled = self._earn(history) and not history.awaits_signals
            self._screen(history)
            if is_settled:
                self._kept_at[model] = latest[model]

    def _history(self, model: str) -> History:
        return self._database.read(History.read, model, self._config.guarantee_of(model))

    def _watch(self, history: History) -> None:
        # A retired file may still be served by a gateway whose configuration names it.
        in_use = (each for each in history.policies if each.promises and (each.decides or each.source == "file"))
        for policy in in_use:
            promise = policy.file.guarantee
            assert promise is not None
            # One that waits counts as right, which can only delay an alarm, and by no more than that one audit.
            wrong = np.array([bool(each.wrong) for each in history.watched(policy)], bool)
            if alarm_at(wrong, promise.max_error, 1 - promise.probability):
                errors = trouble.errors_since_they_rose(history.watched(policy), promise.max_error)
                assert errors is not None
                defers = history.settings is not None and history.settings.on_alarm == "defer"
                note = f"{trouble.in_words(errors)} {trouble.what_demur_does(defers_everything=defers)}"
                if self._database.write(policies.raise_alarm, policy, note, self._config):
                    logger.error("The guarantee of %s (policy %s) is withdrawn. %s", history.model, policy.id, note)

    def _check_again(self, history: History) -> None:
        """Make a policy's look anew where an audit that was right has since been judged wrong, skipped or erased."""
        by_seq = {each.seq: each for each in history.audits}
        for policy in (each for each in history.policies if each.promises and not history.why_outdated(each)):
            then, look = self._database.read(looks.verdicts_behind, policy), history.look_behind(policy)
            if then is None or look is None or not (turned := {seq for seq in then.right if by_seq[seq].wrong}):
                continue
            used = [by_seq[seq]._replace(setup=then.setup) for seq in sorted([*then.right, *then.wrong])]
            records = self._database.read(audits.records, used)
            if earning.rests_on(policy.file.build(), records, [each.seq in turned for each in used]):
                self._redo(policy, look, used, records, len(turned))
            else:
                self._database.write(looks.confirm, policy, Verdicts.of(used))

    def _redo(
        self, policy: StoredPolicy, old: Look, used: Sequence[Audit], records: Sequence[Record], turned: int
    ) -> None:
        promise, verdicts = policy.file.guarantee, Verdicts.of(used)
        assert promise is not None
        target, planned = Target(promise.max_error, 1 - promise.probability), PlannedLook(old.audits, old.delta_spent)
        outcome = earning.look_at(records, self._request(policy.model), target, planned)
        certified = outcome.certified(target)
        if certified and PolicyFile.of(policy.model, certified, policy.file.origin).id == policy.id:
            self._database.write(looks.confirm, policy, verdicts)
            return
        file = PolicyFile.of(policy.model, certified, f"{policy.id}, checked again") if certified else None
        result = f"They now certify {file.name} in its place." if file else "They no longer certify any policy."
        note = f"Of the audits that certified it, {turned:,} have since been judged wrong, skipped or erased. {result}"
        look = as_look(outcome, target, planned, used, file)
        if self._database.write(looks.redo, policy, look, file, verdicts, note, self._config):
            logger.warning("The guarantee of %s (policy %s) is withdrawn. %s", policy.model, policy.id, note)

    def _earn(self, history: History) -> bool:
        """False if another worker has a look in hand, which it may yet drop."""
        is_settled = True
        for segment in history.segments:
            if (series := history.series(segment)) is None:
                continue
            answered, made = audits.answered(history.drawn_for(series)), history.looks_of(segment, series.id)
            planned = latest_look(Target(series.max_error, series.delta), len(answered))
            if planned and all(each.audits < planned.audits for each in made):
                if self._database.write(looks.claim, series, planned.audits):
                    self._look(history, series, planned, answered)
                else:
                    is_settled = False
            elif shadow := history.shadow(segment):
                self._try_out(shadow, history.drawn_since(shadow))
        return is_settled

    def _screen(self, history: History) -> None:
        latest = history.latest_judged()
        if history.stamp is None or self._screened_on.get(history.model, []) == latest:
            return
        failing = failing_judges(self._database.read(audits.records, latest))
        if failing != self._database.read(setups.distrusted, history.model, history.stamp):
            logger.warning(
                "Judges that the audits of %s show to be unreliable, and that its default policies leave out: %s.",
                history.model,
                ", ".join(map(str, failing)) or "none",
            )
            self._database.write(setups.note_distrusted, history.model, history.stamp, failing)
        self._screened_on[history.model] = latest

    def _look(self, history: History, series: Series, planned: PlannedLook, answered: Sequence[Audit]) -> None:
        used, later = answered[: planned.audits], history.drawn_for(series)[planned.audits :]
        logger.info("Fitting %s on %d audits (series %s).", history.model, planned.audits, series.id)
        records, target = self._database.read(audits.records, used), Target(series.max_error, series.delta)
        if any(each.is_rescored for each in used):
            planned = on_rescored_audits(planned, history.failed_setups(series))
        outcome = earning.look_at(records, self._request(history.model), target, planned)
        outcome = earning.unless_broken_since(outcome, self._database.read(audits.records, later), target)
        file, promote = None, False
        if certified := outcome.certified(target):
            file = PolicyFile.of(history.model, certified, origin=f"{series.id} at {planned.audits}")
            is_automatic = history.settings is not None and history.settings.promote == "auto"
            promote = is_automatic and _is_better(file, history.deciding(series.segment), records)
        look = as_look(outcome, target, planned, used, file)
        look = self._database.write(looks.finish, series, look, file, Verdicts.of(used), promote=promote)
        logger.info("%s at %d audits: %s", history.model, planned.audits, look.note)

    def _request(self, name: str) -> Request:
        model = self._config.models[name]
        share = 1.0 if model.opinions_below is None else OPINION_SHARE
        return Request(opinions=model.opinions, opinion_share=share, reading=model.reading)

    def _try_out(self, shadow: StoredPolicy, later: list[Audit]) -> None:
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

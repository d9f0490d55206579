"""Asks for what is missing, several questions at a time."""

from dataclasses import replace

from demur.cases.golds import grade
from demur.config import NO_MODEL
from demur.core.errors import DemurError, InputError, UnavailableError
from demur.core.evidence import SignalSet
from demur.core.records import Grade
from demur.core.stamps import FORM
from demur.offline.collecting.plan import Job, signals_to_collect
from demur.offline.collecting.store import RecordStore
from demur.offline.grading import grade_with
from demur.offline.running import Run
from demur.scoring.route import Route
from demur.scoring.scorer import Scorer
from demur.signals import registry


class Collection(Run[Job]):
    def __init__(self, scorer: Scorer, route: Route, named: SignalSet, store: RecordStore) -> None:
        super().__init__()
        self._scorer = scorer
        self._route = route
        self._named = named
        self._store = store
        self.lost = 0

    async def do(self, job: Job) -> None:
        route, item = self._route, job.item
        try:
            case, given = await self._scorer.open_case(route, item.task, item.whole_answer, item.stated_confidence)
            signals = signals_to_collect(route.everything_for(case), self._named)
            known = replace(job.known, broken_rules=given.broken_rules)
            evidence = await self._scorer.gatherer(route, case).gather(known, signals)
        except (InputError, UnavailableError) as error:
            self.problems[f"no record for {job.item.task.question[:60]!r}: {error}"] += 1
            self.lost += 1
            return
        label = await self._label(job, evidence.answer)
        stamp = {FORM: str(case.form), **registry.stamp(signals, route.setup)}
        self._store.save(job.record(route.name or NO_MODEL, evidence, stamp, label), job.row)
        self.note_failures(evidence.failures)

    async def _label(self, job: Job, answer: str) -> Grade | None:
        item = job.item
        if job.settled_label or not (answer and item.golds):
            return job.settled_label
        try:
            return await grade_with(self._route.setup.checker, answer, item.golds, item.task)
        except DemurError as error:  # the signals have been paid for, so the record is kept
            self.problems[f"the checker gave no label, so rules did: {error}"] += 1
            self.retriable += 1
            return grade(answer, item.golds, item.task)

"""Policies and the changes to their states. A model's policies are changed by one transaction at a time."""

import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import sqlalchemy as sa

from demur.config import Config
from demur.core.errors import ConflictError, NotFoundError
from demur.core.oversight import PolicyChange, PolicyState, Tally
from demur.core.segments import ALL_TRAFFIC
from demur.ledger import deliveries
from demur.ledger.database import lock, read_note, write_note
from demur.ledger.schema import decisions, policies, policy_changes
from demur.policies.document import PolicyFile

WITHDRAWN = "withdrawn"
# Who changes a policy, where it is not a person.
BY_WORKER, BY_ALARM, BY_CONFIGURATION = "worker", "alarm", "configuration"


@dataclass(frozen=True, slots=True)
class StoredPolicy:
    """A row of `schema.policies`."""

    number: int
    id: str
    model: str
    segment: str
    series: str
    source: Literal["earned", "file"]
    state: PolicyState
    decides: bool
    alarmed: bool
    created_at: float
    document: str
    withdrawn_after: int | None
    trial: dict[str, int] | None
    segment_by: str | None
    voided: bool | None

    @property
    def file(self) -> PolicyFile:
        return parsed(self.document)

    @property
    def promises(self) -> bool:
        return self.file.guarantee is not None and self.state != "withdrawn"

    def overlaps(self, segment: str, segment_by: str | None) -> bool:
        """Whether some request could be both in its segment and in that one."""
        by_other_keys = None not in (segment_by, self.segment_by) and segment_by != self.segment_by
        return self.segment == segment or ALL_TRAFFIC in (segment, self.segment) or by_other_keys


@lru_cache(4096)
def parsed(document: str) -> PolicyFile:
    return PolicyFile.loads(document, "a policy in the ledger")


def lock_model(connection: sa.Connection, model: str) -> None:
    lock(connection, [f"policies {model}"])


def of_model(connection: sa.Connection, model: str | None) -> list[StoredPolicy]:
    """The newest first. None is for every model."""
    return _where(connection, sa.true() if model is None else policies.c.model == model)


def in_use(connection: sa.Connection) -> list[StoredPolicy]:
    """All that a gateway has to know."""
    return _where(connection, policies.c.decides | (policies.c.state == "shadow") | (policies.c.source == "file"))


def by_number(connection: sa.Connection, number: int) -> StoredPolicy:
    return _where(connection, policies.c.number == number)[0]


def find(connection: sa.Connection, policy_id: str, model: str | None) -> StoredPolicy:
    found = [each for each in _where(connection, policies.c.id == policy_id) if model in (None, each.model)]
    if not found:
        raise NotFoundError("There is no such policy. The default ones, which the configuration gives, are not stored.")
    if len(found) > 1:
        raise ConflictError(f"This policy serves {' and '.join(each.model for each in found)}: name the `model`.")
    return found[0]


def changes_to(connection: sa.Connection, policy: StoredPolicy) -> list[PolicyChange]:
    own = sa.select(policy_changes).where(policy_changes.c.policy == policy.number).order_by(policy_changes.c.number)
    rows = connection.execute(own)
    return [PolicyChange(created_at=row.created_at, state=row.state, by=row.made_by, note=row.note) for row in rows]


def revision(connection: sa.Connection, model: str) -> int:
    """It rises whenever one of the model's policies changes its state."""
    counted = sa.select(sa.func.count()).select_from(policy_changes.join(policies)).where(policies.c.model == model)
    return connection.execute(counted).scalar_one()


def configured_file(connection: sa.Connection, model: str) -> str | None:
    """The id of the file that was named by the configuration of the last process to start."""
    return read_note(connection, _file_note(model)) or None


def register_files(connection: sa.Connection, files: Mapping[str, PolicyFile | None]) -> None:
    """A file takes over when the configuration first names it. A restart undoes no promotion and no withdrawal."""
    lock(connection, [f"policies {model}" for model in files])
    for model, file in files.items():
        previous = configured_file(connection, model)
        if (file and file.name) == previous:
            continue
        write_note(connection, _file_note(model), file.name if file else "")
        known = {each.id: each for each in of_model(connection, model)}
        if file is not None:
            policy = known.get(file.name) or add(connection, model, ALL_TRAFFIC, file.name, file, "file")
            make_decide(connection, policy, BY_CONFIGURATION)
        elif previous and known[previous].decides:
            _step_down(connection, known[previous], BY_CONFIGURATION, "The configuration no longer names it.")


def add(
    connection: sa.Connection,
    model: str,
    segment: str,
    series: str,
    file: PolicyFile,
    source: Literal["earned", "file"],
    segment_by: str | None = None,
) -> StoredPolicy:
    """It starts in shadow. An earned one takes the place of an earlier shadow."""
    if source == "earned":
        for each in _of_segment(connection, model, segment):
            if each.state == "shadow":
                _change(connection, each, "retired", BY_WORKER, f"{file.name} was certified after it.")
    row = {"id": file.name, "model": model, "segment": segment, "series": series, "source": source}
    new = {"state": "shadow", "decides": False, "alarmed": False, "created_at": time.time(), "document": file.dumps()}
    connection.execute(sa.insert(policies).values(**row, **new, segment_by=segment_by))
    policy = find(connection, file.name, model)
    if source == "earned":
        _change(connection, policy, "shadow", BY_WORKER, None)
    return policy


def promote(connection: sa.Connection, policy: StoredPolicy, by: str, note: str | None) -> None:
    lock_model(connection, policy.model)
    policy = by_number(connection, policy.number)
    if policy.alarmed:
        raise ConflictError("It was certified before an alarm, so its promise can't be made again.")
    if policy.voided:
        raise ConflictError("The verdicts that certified it have changed, so its promise can't be made again.")
    if policy.state != "live":
        make_decide(connection, policy, by, note, revive=True)


def make_decide(
    connection: sa.Connection, policy: StoredPolicy, by: str, note: str | None = None, *, revive: bool = False
) -> None:
    for each in _of_segment(connection, policy.model, policy.segment):
        if each.decides and each.number != policy.number:
            _step_down(connection, each, by, f"{policy.id} took over.")
    _set(connection, policy, decides=True)
    if policy.state != "live" and (revive or policy.state != "withdrawn"):
        _change(connection, policy, "live", by, note)


def withdraw(connection: sa.Connection, policy: StoredPolicy, by: str, note: str | None, config: Config) -> None:
    """One that decides goes on deciding, without its promise. The audits so far will certify nothing more."""
    lock_model(connection, policy.model)
    policy = by_number(connection, policy.number)
    if policy.file.guarantee is None:
        raise ConflictError("This policy makes no promise, so there is none to withdraw.")
    if policy.state != "withdrawn":
        _change(connection, policy, "withdrawn", by, note)
        if policy.decides:
            _set(connection, policy, withdrawn_after=_announce(connection, policy, config))
            for each in _overlapping(connection, policy):
                if each.decides and each.promises:  # it would come back with another `segment_by`
                    _change(connection, each, "withdrawn", by, note)


def void(connection: sa.Connection, policy: StoredPolicy, note: str, config: Config) -> None:
    """Its audits no longer certify it. They still count towards the next look."""
    _change(connection, policy, "withdrawn", BY_WORKER, note)
    _set(connection, policy, voided=True)
    if by_number(connection, policy.number).decides:
        _announce(connection, policy, config)


def raise_alarm(connection: sa.Connection, watched: StoredPolicy, note: str, config: Config) -> bool:
    """False if another worker has done so. Where it decides, all that was certified of its traffic goes with it."""
    lock_model(connection, watched.model)
    watched = by_number(connection, watched.number)
    if watched.alarmed:
        return False
    others = _overlapping(connection, watched)
    series_decides = any(each.decides and each.series == watched.series for each in others)
    for each in others:
        if (series_decides or each.series == watched.series) and each.file.guarantee and not each.alarmed:
            _change(connection, each, "withdrawn", BY_ALARM, note)
            _set(connection, each, alarmed=True)
    mark = _announce(connection, watched, config)
    if series_decides:
        _set(connection, watched, withdrawn_after=mark)
    return True


def start_of_series(stored: Sequence[StoredPolicy], segment: str, segment_by: str | None) -> int:
    """Only audits after this decision may certify."""
    return max((each.withdrawn_after or 0 for each in stored if each.overlaps(segment, segment_by)), default=0)


def note_trial(connection: sa.Connection, policy: StoredPolicy, tally: Tally) -> None:
    _set(connection, policy, trial=tally.model_dump())


def _announce(connection: sa.Connection, policy: StoredPolicy, config: Config) -> int:
    """Leave a mark among the decisions. It divides the audits into before and after, and carries the event."""
    mark = sa.insert(decisions).values(
        id=uuid.uuid4().hex,
        created_at=time.time(),
        caller="",
        model=policy.model,
        audit=False,
        erased=True,
        expires=True,
        has_text=False,
        numbers={WITHDRAWN: policy.number},
    )
    seq: int = connection.execute(mark.returning(decisions.c.seq)).scalar_one()
    deliveries.enqueue(connection, [(seq, WITHDRAWN, name) for name in config.listeners_of(policy.model)])
    return seq


def _step_down(connection: sa.Connection, policy: StoredPolicy, by: str, note: str) -> None:
    _set(connection, policy, decides=False)
    if policy.state == "live":
        _change(connection, policy, "retired", by, note)


def _change(connection: sa.Connection, policy: StoredPolicy, state: PolicyState, by: str, note: str | None) -> None:
    _set(connection, policy, state=state)
    change = {"policy": policy.number, "created_at": time.time(), "state": state, "made_by": by, "note": note}
    connection.execute(sa.insert(policy_changes).values(change))


def _set(connection: sa.Connection, policy: StoredPolicy, **values: object) -> None:
    connection.execute(sa.update(policies).where(policies.c.number == policy.number).values(values))


def _overlapping(connection: sa.Connection, policy: StoredPolicy) -> list[StoredPolicy]:
    return [each for each in of_model(connection, policy.model) if each.overlaps(policy.segment, policy.segment_by)]


def _of_segment(connection: sa.Connection, model: str, segment: str) -> list[StoredPolicy]:
    return _where(connection, (policies.c.model == model) & (policies.c.segment == segment))


def _where(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> list[StoredPolicy]:
    rows = connection.execute(sa.select(policies).where(condition).order_by(policies.c.number.desc()))
    return [StoredPolicy(**row._asdict()) for row in rows]


def _file_note(model: str) -> str:
    return f"policy file of {model}"

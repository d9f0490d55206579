"""What the service tells an operator about its policies, and about where each model's guarantee stands."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field

from demur.core.decision import Guarantee

PolicyState = Literal["shadow", "live", "retired", "withdrawn"]
PromiseState = Literal["none", "earning", "awaiting_promotion", "holding", "alarm", "withdrawn"]


class CurvePoint(BaseModel):
    """What one threshold did to the audits that were held back from fitting."""

    threshold: float
    accepted_share: float
    error: float
    certified: bool


class Look(BaseModel):
    """One attempt to certify a policy, and what it used."""

    created_at: AwareDatetime
    audits: int = Field(description="The answered audits that it used.")
    rescored: int = Field(default=0, description="Those of them that were drawn under an earlier set-up.")
    fitted_on: int
    certified_on: int
    first_audit_at: AwareDatetime
    last_audit_at: AwareDatetime
    max_error: float
    delta_spent: float
    policy: str | None = Field(description="The policy that it certified, if any.")
    accepted_share: float | None = Field(description="The share of held-back audits that this policy accepts.")
    audits_needed: int | None = Field(description="After a failure: about how many audits would do, if any number.")
    note: str
    curve: list[CurvePoint]


class Tally(BaseModel):
    """How a policy has fared on live traffic since it was made, going by the audits."""

    audits: int = 0
    accepted: int = 0
    judged: int = Field(default=0, description="The accepted audits that reviewers have answered.")
    wrong: int = 0


class PolicyChange(BaseModel):
    created_at: AwareDatetime
    state: PolicyState
    by: str = Field(description="`worker`, `alarm`, `configuration`, or the operator's name.")
    note: str | None


class PolicyInfo(BaseModel):
    id: str
    model: str
    segment: str | None = Field(description="The value of the `segment_by` key that it serves.")
    state: PolicyState
    retired_because: str | None = Field(default=None, description="How the configuration has changed since, if it has.")
    source: Literal["earned", "file"]
    created_at: AwareDatetime
    method: str
    threshold: float
    guarantee: Guarantee | None = Field(description="What was certified. It is claimed only while the policy is live.")
    forms: list[str] = Field(description="The forms of request that it decides, and any promise covers.")
    stricter_thresholds: list[float] = Field(description="A request may set one of these and keep the promise.")
    can_promote: bool
    decides: bool = Field(description="Whether gateways decide by it. A withdrawn one does, until it is replaced.")
    revision: int = Field(description="It rises whenever one of the model's policies changes its state.")
    look: Look | None = Field(description="The attempt that earned it. Null for a file.")
    traffic: Tally
    history: list[PolicyChange]


class PolicyList(BaseModel):
    policies: list[PolicyInfo]


class Errors(BaseModel):
    """Accepted answers that were audited and judged, from some moment on."""

    since: AwareDatetime
    judged: int
    wrong: int

    @property
    def share(self) -> float:
        return self.wrong / self.judged


class Promise(BaseModel):
    """Where the guarantee stands for a model, or for one segment of its traffic."""

    segment: str | None
    state: PromiseState
    summary: str = Field(description="The same in plain words.")
    policy: str | None = Field(description="The policy that decides. Null for the one that the configuration gives.")
    threshold: float | None
    guarantee: Guarantee | None = Field(description="What decisions claim now.")
    audits_answered: int = Field(description="Those that count towards the next look.")
    audits_held_up: int = Field(description="Answered ones that don't count yet, because an earlier one waits.")
    audits_waiting: int
    audits_skipped: int = Field(description="Those that were skipped or erased, and count as wrong.")
    next_look_at: int | None = Field(description="The number of answered audits at which Demur next tries to certify.")
    audits_needed: int | None = Field(description="About how many in all a first promise takes, if that can be told.")
    watched: int = Field(description="Answers that were accepted under the promise, audited and judged.")
    watched_wrong: int
    recent: Errors | None = Field(description="After an alarm, since the errors began to rise. Otherwise the latest.")
    uncovered: Errors | None = Field(description="The latest answers that were accepted with no promise.")
    defers_everything: bool
    curve: list[CurvePoint] = Field(description="Of the policy that decides, or else of the latest look.")
    looks: list[Look]


class Waiting(BaseModel):
    depth: int = Field(description="Items that wait for a reviewer. Repeats of one question and answer count once.")
    audits: int
    outages: int
    without_text: int = Field(description="Further items, which are not handed out as their text is not stored.")
    oldest_age_s: float | None


class RescoringInfo(BaseModel):
    """Audits of earlier set-ups that are scored again, so that their verdicts count for the present one."""

    state: Literal["awaiting_approval", "running", "done"]
    summary: str = Field(description="The same in plain words.")
    audits: int
    done: int
    paid_calls: int = Field(description="About how many calls to hosted models it takes in all.")


class ModelStanding(BaseModel):
    model: str = Field(description="`none` stands for the requests that name no model.")
    max_error: float | None = Field(description="What the configuration asks for.")
    segment_by: str | None
    audit_share: float
    recent_decisions: int = Field(description="How many of the latest decisions `accepted_share` is about.")
    accepted_share: float | None
    waiting: Waiting
    promises: list[Promise] = Field(description="One, or with `segment_by` one for each segment.")
    segments: int = Field(description="How many there are in all. Of those with no policy, the largest are listed.")
    warnings: list[str] = Field(description="What seems to be amiss with the segments.")
    rescoring: RescoringInfo | None


class StandingList(BaseModel):
    models: list[ModelStanding]

"""Which policy decides a request, and whether its promise may be claimed. The ledger says, for every gateway alike."""

import time
from dataclasses import dataclass, replace
from functools import lru_cache

import sqlalchemy as sa

from demur.core.decision import Decision, NoGuarantee
from demur.core.segments import ALL_TRAFFIC, segment_of
from demur.ledger import policies
from demur.ledger.asynchronous import Ledger
from demur.ledger.policies import StoredPolicy
from demur.policies.files import unconfigured
from demur.policies.policy import Policy
from demur.runtime.batching import Batcher
from demur.scoring.catalogue import Catalogue
from demur.scoring.route import Route
from demur.scoring.scorer import Case

# No decision goes by what the ledger said longer ago than this.
FRESH_S = 2.0

_DEFERRED_BY_ALARM = "Every answer is deferred, as audits have shown too many errors among those that were accepted."

Scope = tuple[str, str | None]  # a model and a segment


@dataclass(frozen=True, slots=True)
class _Roster:
    """`chosen` has the policies that the worker or an operator has put in charge."""

    chosen: dict[Scope, StoredPolicy]
    files: dict[tuple[str, str], StoredPolicy]
    with_a_shadow: set[Scope]


def _read_roster(connection: sa.Connection) -> _Roster:
    stored = policies.in_use(connection)
    deciding = [each for each in stored if each.decides]
    # During a rolling update gateways name different files, and each keeps to its own.
    chosen = [
        each
        for each in deciding
        if each.source == "earned" or each.id != policies.configured_file(connection, each.model)
    ]
    return _Roster(
        {(each.model, each.segment): each for each in chosen},
        {(each.model, each.id): each for each in stored if each.source == "file"},
        {(each.model, each.segment) for each in stored if each.state == "shadow"},
    )


class Follower:
    """Follows the ledger's policies, to know which one is live for a request and whether its promise stands."""

    def __init__(self, catalogue: Catalogue, ledger: Ledger) -> None:
        self._catalogue = catalogue
        self._config = catalogue.config
        self._ledger = ledger
        self._roster = _Roster({}, {}, set())
        self._read_at = -FRESH_S
        self._files_registered = False
        self._refreshes = Batcher[None, None](self._refresh_for, max_size=10_000, in_turn=True)

    async def refresh(self) -> None:
        await self._refreshes.submit(None)

    async def assign(self, case: Case) -> Case:
        """Give the case the policy that is in charge, where that is not its route's own."""
        if not self._is_followed(case.route):
            return case
        await self._keep_fresh()
        held = self._in_charge(case.route, self.segment(case))
        if held is None or (case.route.fitted and held.id == case.route.fitted.id):
            return case
        policy = self._build(held)
        if held.source == "file":
            takes_it = case.route.can_apply(policy, case.task)
        else:  # it knows only tasks like its audits, and may ask only for what an audit of this one would gather
            gathered = case.route.everything_for(case.task)
            takes_it = case.form in policy.forms and all(name in gathered for name in policy.signals)
        return replace(case, policy=policy) if takes_it else case

    async def vouch(self, case: Case, decision: Decision) -> Decision:
        """Take off a promise that does not stand. It may have been withdrawn while the models were answering."""
        if not self._is_followed(case.route):
            return decision
        await self._keep_fresh()
        segment = self.segment(case)
        held = self._in_charge(case.route, segment)
        if held and held.promises and held.id == decision.policy:
            return decision
        why_not = self._why_no_guarantee(decision, held, segment)
        decision = decision.model_copy(update={"guarantee": None, "no_guarantee": why_not})
        settings = self._config.guarantee_of(case.route.name)
        if why_not == "alarm" and settings and settings.on_alarm == "defer" and not decision.abstain:
            deferral = {
                "abstain": True,
                "reason": "low_confidence",
                "threshold": 1.0,
                "explanation": _DEFERRED_BY_ALARM,
            }
            return decision.model_copy(update=deferral)
        return decision

    async def describing(self, route: Route) -> Policy:
        """The policy for a request with no segment, with a guarantee only if it is claimed."""
        if not self._is_followed(route):
            return route.policy
        await self._keep_fresh()
        settings = self._config.guarantee_of(route.name)
        held = self._in_charge(route, None if settings and settings.segment_by else ALL_TRAFFIC)
        policy = self._build(held) if held else route.policy
        return policy if held and held.promises else replace(policy, guarantee=None)

    def segment(self, case: Case) -> str | None:
        """None for a request that lacks the key by which its model's traffic is divided."""
        settings = self._config.guarantee_of(case.route.name)
        return segment_of(settings.segment_by, case.metadata) if settings and settings.segment_by else ALL_TRAFFIC

    def _is_followed(self, route: Route) -> bool:
        return route.fitted is not None or self._config.guarantee_of(route.name) is not None

    def _in_charge(self, route: Route, segment: str | None) -> StoredPolicy | None:
        model = route.label
        chosen = self._roster.chosen.get((model, segment))
        if chosen and self._can_serve(chosen, route):
            return chosen
        # A file's promise is about all traffic together, so it is none for a segment.
        if route.fitted and route.fitted.id and segment == ALL_TRAFFIC:
            return self._roster.files.get((model, route.fitted.id))
        return None

    def _can_serve(self, policy: StoredPolicy, route: Route) -> bool:
        if policy.source == "earned" and self._config.guarantee_of(route.name) is None:
            return False
        return not policy.changes_since(route.stamp) and not unconfigured(self._build(policy).signals, self._config)

    def _why_no_guarantee(self, decision: Decision, held: StoredPolicy | None, segment: str | None) -> NoGuarantee:
        if segment is None:
            return "other_segment"
        if held and held.alarmed:
            return "alarm"
        if held and held.promises:
            return "other_form"
        is_earning = self._config.guarantee_of(decision.model) is not None
        is_left_to_operator = (decision.model, segment) in self._roster.with_a_shadow or (
            held and held.state == "withdrawn"
        )
        return "too_few_labels" if is_earning and not is_left_to_operator else "uncertified"

    def _build(self, policy: StoredPolicy) -> Policy:
        return _built(policy.document, self._config.models[policy.model].fallback_threshold)

    async def _keep_fresh(self) -> None:
        if time.monotonic() - self._read_at >= FRESH_S:
            await self.refresh()

    async def _refresh_for(self, callers: list[None]) -> list[None]:
        if not self._files_registered:
            files = {name: self._catalogue.policy_files.get(name) for name in self._config.models}
            await self._ledger.write(policies.register_files, files)
            self._files_registered = True
        asked_at = time.monotonic()
        self._roster = await self._ledger.read(_read_roster)
        self._read_at = asked_at
        return callers


@lru_cache(4096)
def _built(document: str, fallback_threshold: float | None) -> Policy:
    return policies.parsed(document).build(fallback_threshold)

"""What an operator can ask and do, over HTTP and from the shell alike."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import sqlalchemy as sa

from demur.config import Config
from demur.core.errors import ConflictError, InputError
from demur.core.oversight import PolicyInfo, PolicyList, StandingList
from demur.core.review_requests import PolicyQuery, PolicyRequest
from demur.core.stamps import Stamp, setup_of
from demur.core.validation import suggest
from demur.guarantee import reporting
from demur.guarantee.history import History, stamp_in_use, why_outdated
from demur.guarantee.target import Target
from demur.ledger import audits, decisions, policies, rescoring
from demur.ledger.policies import StoredPolicy

_MOST_UNCONFIGURED = 50


@dataclass(frozen=True)
class Operations:
    """`stamps` are those of the models' set-ups. Where they are not known, the ledger tells."""

    config: Config
    stamps: Mapping[str, Stamp] = field(default_factory=dict)

    def standings(self, connection: sa.Connection, model: str | None) -> StandingList:
        """Of the configured models, and of any other name under which there are decisions."""
        known = list(dict.fromkeys([*self.config.models, *decisions.model_names(connection, _MOST_UNCONFIGURED)]))
        if model is not None and model not in known:
            raise InputError("model", f"there is no model {model!r}; {suggest(model, known)}")
        names = [model] if model else known
        return StandingList(
            models=[reporting.of_model(connection, self.config, each, self.stamps.get(each)) for each in names]
        )

    def policies(self, connection: sa.Connection, query: PolicyQuery) -> PolicyList:
        described = reporting.describe(connection, self.config, policies.of_model(connection, query.model), self.stamps)
        return PolicyList(policies=[each for each in described if query.state in (None, each.state)])

    def policy(self, connection: sa.Connection, policy_id: str, model: str | None) -> PolicyInfo:
        found = policies.find(connection, policy_id, model)
        return reporting.describe(connection, self.config, [found], self.stamps)[0]

    def promote(self, connection: sa.Connection, policy_id: str, request: PolicyRequest, by: str) -> None:
        policy = _to_change(connection, policy_id, request)
        model = self.config.models.get(policy.model)
        if model is None or not (model.guarantee or (model.policy and policy.source == "file")):
            raise ConflictError(f"No gateway would use it: give models.{policy.model} a `guarantee` table first.")
        if why := why_outdated(policy, self._stamp(connection, policy.model), model.guarantee):
            raise ConflictError(f"No gateway would use it, as it was made for another set-up. {why}")
        if policy.state != "live" and not policy.alarmed and self._is_broken_since(connection, policy):
            raise ConflictError("Later audits show that its promise no longer holds, so it can't be made.")
        policies.promote(connection, policy, by, request.note)

    def withdraw(self, connection: sa.Connection, policy_id: str, request: PolicyRequest, by: str) -> None:
        policies.withdraw(connection, _to_change(connection, policy_id, request), by, request.note, self.config)

    def approve_rescoring(self, connection: sa.Connection, model: str, by: str) -> None:
        stamp = self._stamp(connection, model)
        rescoring.approve(connection, model, setup_of(stamp) if stamp else None, by)

    def _is_broken_since(self, connection: sa.Connection, policy: StoredPolicy) -> bool:
        """The alarm watches only a promise that is claimed, so it has not seen what came while this one was not."""
        from demur.guarantee.earning import is_shown_broken  # a gateway loads NumPy for nothing else

        if (promise := policy.file.guarantee) is None:
            return False
        model = policy.model
        history = History.read(connection, model, self.config.guarantee_of(model), self.stamps.get(model))
        later = audits.records(connection, history.drawn_since(policy))
        return is_shown_broken(policy.file.build(), later, Target(promise.max_error, 1 - promise.probability))

    def _stamp(self, connection: sa.Connection, model: str) -> Stamp | None:
        return self.stamps.get(model) or stamp_in_use(connection, model)


def _to_change(connection: sa.Connection, policy_id: str, request: PolicyRequest) -> StoredPolicy:
    policy = policies.find(connection, policy_id, request.model)
    policies.lock_model(connection, policy.model)
    if request.revision not in (None, policies.revision(connection, policy.model)):
        raise ConflictError(f"The policies of {policy.model} have changed since you saw them. Look at them again.")
    return policy

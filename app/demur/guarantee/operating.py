"""What an operator can ask and do, over HTTP and from the shell alike."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import sqlalchemy as sa

from demur.config import Config
from demur.core.errors import ConflictError, InputError
from demur.core.oversight import PolicyInfo, PolicyList, StandingList
from demur.core.review_requests import PolicyQuery, PolicyRequest
from demur.core.stamps import Stamp
from demur.core.validation import suggest
from demur.guarantee import reporting
from demur.guarantee.history import stamp_in_use
from demur.ledger import policies


@dataclass(frozen=True)
class Operations:
    """`stamps` are those of the models' set-ups. Where they are not known, the ledger tells."""

    config: Config
    stamps: Mapping[str, Stamp] = field(default_factory=dict)

    def standings(self, connection: sa.Connection, model: str | None) -> StandingList:
        known = self.config.models
        if model is not None and model not in known:
            raise InputError("model", f"there is no model {model!r}; {suggest(model, known)}")
        names = [model] if model else known
        return StandingList(
            models=[reporting.of_model(connection, self.config, each, self.stamps.get(each)) for each in names]
        )

    def policies(self, connection: sa.Connection, query: PolicyQuery) -> PolicyList:
        described = reporting.describe(connection, policies.of_model(connection, query.model), self.stamps)
        return PolicyList(policies=[each for each in described if query.state in (None, each.state)])

    def policy(self, connection: sa.Connection, policy_id: str, model: str | None) -> PolicyInfo:
        return reporting.describe(connection, [policies.find(connection, policy_id, model)], self.stamps)[0]

    def promote(self, connection: sa.Connection, policy_id: str, request: PolicyRequest, by: str) -> None:
        policy = policies.find(connection, policy_id, request.model)
        model = self.config.models.get(policy.model)
        if model is None or not (model.guarantee or (model.policy and policy.source == "file")):
            raise ConflictError(f"No gateway would use it: give models.{policy.model} a `guarantee` table first.")
        if bool(policy.segment) != bool(model.guarantee and model.guarantee.segment_by):
            raise ConflictError("No gateway would use it, as it was made under another `segment_by`.")
        stamp = self.stamps.get(policy.model) or stamp_in_use(connection, policy.model)
        policies.promote(connection, policy, by, request.note, stamp)

    def withdraw(self, connection: sa.Connection, policy_id: str, request: PolicyRequest, by: str) -> None:
        policies.withdraw(
            connection, policies.find(connection, policy_id, request.model), by, request.note, self.config
        )

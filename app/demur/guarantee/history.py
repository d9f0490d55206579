"""All that the ledger knows of one model's guarantee. The worker acts on it, and the operator is shown it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import sqlalchemy as sa

from demur.config.reviews import GuaranteeConfig
from demur.core.oversight import Look, PolicyState, Tally
from demur.core.segments import ALL_TRAFFIC
from demur.core.stamps import Stamp, setup_of
from demur.ledger import audits, looks, policies, setups
from demur.ledger.audits import Audit
from demur.ledger.looks import Series
from demur.ledger.policies import StoredPolicy

_SCREENED_AUDITS = 2000


def stamp_in_use(connection: sa.Connection, model: str) -> Stamp | None:
    """As far as a process that loads no models can tell."""
    return setups.stamp_of(connection, model) or audits.latest_stamp(connection, model)


@dataclass(frozen=True)
class History:
    """`stamp` is that of the set-up in use. `looks` are by series."""

    model: str
    settings: GuaranteeConfig | None
    stamp: Stamp | None
    audits: list[Audit]
    policies: list[StoredPolicy]
    looks: dict[str, list[Look]]

    @classmethod
    def read(
        cls, connection: sa.Connection, model: str, settings: GuaranteeConfig | None, stamp: Stamp | None = None
    ) -> Self:
        return cls(
            model,
            settings,
            stamp or stamp_in_use(connection, model),
            audits.history(connection, model),
            policies.of_model(connection, model),
            looks.of_model(connection, model),
        )

    @property
    def is_segmented(self) -> bool:
        return self.settings is not None and self.settings.segment_by is not None

    @property
    def segments(self) -> list[str]:
        """Those with the most audits first."""
        if not self.is_segmented:
            return [ALL_TRAFFIC]
        known = {*self._by_segment, *(each.segment for each in self.policies if each.decides)} - {ALL_TRAFFIC}
        return sorted(known, key=lambda segment: (-len(self._by_segment.get(segment, ())), segment))

    def series(self, segment: str) -> Series | None:
        """The one under way, if the model is to earn a guarantee."""
        if self.settings is None:
            return None
        after = policies.start_of_series(self.policies, segment)
        setup = setup_of(self.stamp) if self.stamp else None
        return Series(self.model, segment, setup, after, self.settings.max_error, self.settings.delta)

    def drawn_for(self, series: Series) -> list[Audit]:
        drawn = self.audits_of(series.segment)
        return [each for each in drawn if each.setup and each.setup == series.setup and each.seq > series.after]

    def audits_of(self, segment: str) -> list[Audit]:
        return self.audits if segment == ALL_TRAFFIC else self._by_segment.get(segment, [])

    def deciding(self, segment: str) -> StoredPolicy | None:
        for each in self.policies:
            is_wanted = self.settings is not None or each.source == "file"
            if each.decides and each.segment == segment and is_wanted and not each.file.changes_since(self.stamp):
                return each
        return None

    def shadow(self, segment: str) -> StoredPolicy | None:
        shadows = (each for each in self.policies if each.state == "shadow" and each.segment == segment)
        return next((each for each in shadows if not each.file.changes_since(self.stamp)), None)

    def watched(self, policy: StoredPolicy) -> list[Audit]:
        """The answered audits that were accepted under the promise of this policy's series."""
        ids = {each.id for each in self.policies if each.series == policy.series}
        return audits.answered(each for each in self.audits_of(policy.segment) if each.promised and each.policy in ids)

    def latest_judged(self) -> list[Audit]:
        """Those that signals are screened on."""
        setup = setup_of(self.stamp) if self.stamp else None
        return [each for each in audits.answered(self.audits) if each.judged and each.setup == setup][
            -_SCREENED_AUDITS:
        ]

    def state_of(self, policy: StoredPolicy) -> PolicyState:
        """One whose signals have changed is retired for as long as they stay so."""
        is_outdated = policy.state in ("live", "shadow") and policy.file.changes_since(self.stamp)
        return "retired" if is_outdated else policy.state

    def tally(self, policy: StoredPolicy) -> Tally:
        made = [each for each in self.audits_of(policy.segment) if each.policy == policy.id]
        if not made:
            return Tally.model_validate(policy.trial or {})
        accepted = [each for each in made if not each.abstain]
        judged = [each for each in accepted if each.wrong is not None]
        wrong = sum(bool(each.wrong) for each in judged)
        return Tally(audits=len(made), accepted=len(accepted), judged=len(judged), wrong=wrong)

    @cached_property
    def _by_segment(self) -> dict[str, list[Audit]]:
        grouped = defaultdict(list)
        for audit in self.audits:
            if audit.segment:
                grouped[audit.segment].append(audit)
        return dict(grouped)

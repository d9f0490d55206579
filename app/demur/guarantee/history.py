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
from demur.ledger import audits, looks, policies, rescoring, setups
from demur.ledger.audits import Audit
from demur.ledger.looks import Series
from demur.ledger.policies import StoredPolicy
from demur.ledger.rescoring import Rescoring
from demur.policies.files import why_retired

_SCREENED_AUDITS = 2000
_TRIAL_AUDITS = 2000


def stamp_in_use(connection: sa.Connection, model: str) -> Stamp | None:
    """As far as a process that loads no models can tell."""
    return setups.stamp_of(connection, model) or audits.latest_stamp(connection, model)


def why_outdated(policy: StoredPolicy, stamp: Stamp | None, settings: GuaranteeConfig | None) -> str | None:
    """No gateway uses a policy for as long as this is so."""
    if changes := policy.file.changes_since(stamp):
        return why_retired(changes)
    segment_by, promise = settings.segment_by if settings else None, policy.file.guarantee
    if (policy.segment == ALL_TRAFFIC) != (segment_by is None) or policy.segment_by not in (None, segment_by):
        return "It was made under another `segment_by`."
    if policy.source == "file" or promise is None:
        return None
    if settings is None:
        return "The configuration no longer asks for a guarantee."
    is_weaker = promise.max_error > settings.max_error or promise.probability < round(1 - settings.delta, 12)
    if is_weaker and not policy.alarmed:  # asking for more must not end an alarm
        return "It promises less than the configuration's `max_error` and `delta` now ask for."
    return None


def last_change(connection: sa.Connection, model: str) -> object:
    """While it stays the same, so does the model's history. Its cost does not grow with the audits."""
    stamp = stamp_in_use(connection, model)
    taken_over = rescoring.find(connection, model, setup_of(stamp) if stamp else None)
    stored = policies.of_model(connection, model)
    return audits.last_change(connection, model), stamp, taken_over, stored, looks.count(connection, model)


@dataclass(frozen=True)
class History:
    """`stamp` is that of the set-up in use. `looks` are by segment, and then by series."""

    model: str
    settings: GuaranteeConfig | None
    stamp: Stamp | None
    rescoring: Rescoring | None
    audits: list[Audit]
    policies: list[StoredPolicy]
    looks: dict[str, dict[str, list[Look]]]

    @classmethod
    def read(
        cls, connection: sa.Connection, model: str, settings: GuaranteeConfig | None, stamp: Stamp | None = None
    ) -> Self:
        stamp = stamp or stamp_in_use(connection, model)
        taken_over = rescoring.find(connection, model, setup_of(stamp) if stamp else None)
        return cls(
            model,
            settings,
            stamp,
            taken_over,
            audits.history(connection, model, taken_over),
            policies.of_model(connection, model),
            looks.of_model(connection, model),
        )

    @property
    def awaits_signals(self) -> bool:
        """The wait can end with no change to the ledger, if the gateway that gathers them has died."""
        return any(not (each.has_its_signals or each.is_rescored) for each in self.audits)

    @property
    def is_segmented(self) -> bool:
        return self.settings is not None and self.settings.segment_by is not None

    @property
    def segments(self) -> list[str]:
        """Those with the most audits first."""
        if not self.is_segmented:
            return [ALL_TRAFFIC]
        deciding = (each.segment for each in self.policies if each.decides and not self.why_outdated(each))
        known = {*self._by_segment, *deciding}
        return sorted(known, key=lambda segment: (-len(self._by_segment.get(segment, ())), segment))

    def series(self, segment: str) -> Series | None:
        """The one under way, if the model is to earn a guarantee."""
        if (settings := self.settings) is None:
            return None
        after = policies.start_of_series(self.policies, segment, settings.segment_by)
        setup = setup_of(self.stamp) if self.stamp else None
        return Series(self.model, segment, setup, after, settings.max_error, settings.delta, settings.segment_by)

    def looks_of(self, segment: str, series: str) -> list[Look]:
        return self.looks.get(segment, {}).get(series, [])

    def look_behind(self, policy: StoredPolicy) -> Look | None:
        return next((look for look in self.looks_of(policy.segment, policy.series) if look.policy == policy.id), None)

    def failed_setups(self, series: Series) -> int:
        """How many other set-ups have been tried on rescored audits since one last earned a promise."""
        others = [made for name, made in self.looks.get(series.segment, {}).items() if name != series.id]
        passed_at = max((look.created_at for made in others for look in made if look.policy), default=None)
        since = ([look for look in made if passed_at is None or look.created_at > passed_at] for made in others)
        return sum(any(look.rescored for look in made) for made in since)

    def drawn_for(self, series: Series) -> list[Audit]:
        drawn = self.audits_of(series.segment)
        return [each for each in drawn if each.setup and each.setup == series.setup and each.seq > series.after]

    def audits_of(self, segment: str) -> list[Audit]:
        return self.audits if segment == ALL_TRAFFIC else self._by_segment.get(segment, [])

    def why_outdated(self, policy: StoredPolicy) -> str | None:
        return why_outdated(policy, self.stamp, self.settings)

    def deciding(self, segment: str) -> StoredPolicy | None:
        own = (each for each in self.policies if each.decides and each.segment == segment)
        return next((each for each in own if not self.why_outdated(each)), None)

    def shadow(self, segment: str) -> StoredPolicy | None:
        own = (each for each in self.policies if each.state == "shadow" and each.segment == segment)
        return next((each for each in own if not self.why_outdated(each)), None)

    def accepted_under(self, policy: StoredPolicy) -> list[Audit]:
        """The audits that were accepted by a policy of this one's series, whether or not they have a verdict."""
        ids = {each.id for each in self.policies if each.series == policy.series}
        return [each for each in self.audits_of(policy.segment) if not each.abstain and each.policy in ids]

    def watched(self, policy: StoredPolicy) -> list[Audit]:
        """Those of them that claimed the promise."""
        return [each for each in self.accepted_under(policy) if each.promised]

    def drawn_since(self, policy: StoredPolicy) -> list[Audit]:
        """The latest audits that it can be tried on. They have every signal that it could need."""
        setup = setup_of(self.stamp) if self.stamp else None
        later = (each for each in self.audits_of(policy.segment) if each.created_at > policy.created_at)
        return [each for each in later if each.setup == setup and each.has_its_signals][-_TRIAL_AUDITS:]

    def latest_judged(self) -> list[Audit]:
        """Those that signals are screened on."""
        setup = setup_of(self.stamp) if self.stamp else None
        return [each for each in audits.answered(self.audits) if each.judged and each.setup == setup][
            -_SCREENED_AUDITS:
        ]

    def state_of(self, policy: StoredPolicy) -> PolicyState:
        return "retired" if policy.state in ("live", "shadow") and self.why_outdated(policy) else policy.state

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

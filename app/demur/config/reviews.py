"""The keys of the ledger, the review queue and the guarantee."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from demur.config.fields import Name, Positive, Section
from demur.core.validation import Probability

# The share of traffic that is audited for a model with a guarantee, unless the operator sets another.
GUARANTEE_AUDIT_SHARE = 0.1

_Share = Annotated[float, Field(gt=0, lt=1)]


class LedgerConfig(Section):
    retention_days: Positive = 30
    store_text: bool = True
    text_retention_days: Positive | None = None


class ReviewConfig(Section):
    audit_share: Probability = 0
    lease_s: Positive = 600
    queue_outages: bool = True
    remember_days: Annotated[Positive, Field(le=36_500)] | None = None
    expire_days: Positive | None = None
    max_waiting: PositiveInt | None = None


class GuaranteeConfig(Section):
    max_error: _Share
    delta: _Share = 0.05
    promote: Literal["auto", "manual"] = "auto"
    on_alarm: Literal["continue", "defer"] = "continue"
    segment_by: Name | None = None

"""The keys of the ledger and the review queue."""

from demur.config.fields import Positive, Section
from demur.core.validation import Probability


class LedgerConfig(Section):
    retention_days: Positive = 30
    store_text: bool = True
    text_retention_days: Positive | None = None


class ReviewConfig(Section):
    audit_share: Probability = 0
    lease_s: Positive = 600
    queue_outages: bool = True

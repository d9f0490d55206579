"""What a rule, the checker or a judge has to say about an answer and its parts."""

from dataclasses import dataclass
from typing import Literal, get_args

from demur.core.validation import Probability

# The gravest first.
FindingKind = Literal[
    "malformed",
    "wrong_action",
    "contradicted",
    "wrong_citation",
    "unsupported",
    "off_topic",
    "needless_refusal",
    "incomplete",
]
FINDING_KINDS: tuple[FindingKind, ...] = get_args(FindingKind)

# How far a judge's word for a part was borne out. `quoted`: it gave words that are in the sources and bear on the
# part, or rightly found no claim in it. `exact`: those words, or its arithmetic, account for all that the part says.
Backing = Literal["quoted", "exact"]
# A place among the case's sources, and a start and an end in that source's text.
Span = tuple[int, int, int]


@dataclass(frozen=True, slots=True)
class Finding:
    """Something that is held against an answer. `part` is a place in its parts, or None for the whole."""

    kind: FindingKind
    part: int | None
    message: str


@dataclass(frozen=True, slots=True)
class PartScore:
    """One signal's view of one part. `confidence` is None where it has none, as of a part that claims nothing."""

    confidence: Probability | None
    contradicted: bool = False
    evidence: tuple[Span, ...] = ()
    backing: Backing | None = None

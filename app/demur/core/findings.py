"""What a rule, the checker or a judge has to say about an answer and its parts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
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
# A start and an end in one text.
Stretch = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Finding:
    """Something that is held against an answer. `part` is a place in its parts, or None for the whole."""

    kind: FindingKind
    part: int | None
    message: str


@dataclass(frozen=True, slots=True)
class PartScore:
    """One signal's view of one part. `confidence` is None where it has none, as of a part that claims nothing.

    `marks` are the words of the part's text that seem to be wrong. The checker keeps the `features` that it weighed,
    other than zeros, and the name of their `head`, so that they can be weighed again.
    """

    confidence: Probability | None
    contradicted: bool = False
    evidence: tuple[Span, ...] = ()
    backing: Backing | None = None
    marks: tuple[Stretch, ...] = ()
    head: str = ""
    features: Mapping[str, float] = field(default_factory=dict)

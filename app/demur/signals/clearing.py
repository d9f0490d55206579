"""Which of the checker's doubts a judge has cleared."""

from collections.abc import Sequence

from demur.core.evidence import Evidence
from demur.core.findings import PartScore
from demur.signals.grounding.signal import GROUNDING


def uncleared(evidence: Evidence) -> list[PartScore]:
    """The checker's view of each part, or a blank where a judge has answered for it."""
    found = GROUNDING.found_in(evidence)
    judged = [each.parts for each in evidence.observations.values() if each.parts]
    return [
        PartScore(None) if _is_cleared(checked, [each[place] for each in judged]) else checked
        for place, checked in enumerate(found.parts if found else ())
    ]


def _is_cleared(checked: PartScore, views: Sequence[PartScore]) -> bool:
    backings = {each.backing for each in views}
    return "exact" in backings or ("quoted" in backings and not checked.contradicted)

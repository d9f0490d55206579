"""An answer's parts, and what a signal can find about one of them."""

import json
import re
import textwrap
from dataclasses import dataclass

from demur.cases.parts import split_answer
from demur.core.evidence import Observation
from demur.core.parts import Part
from demur.core.validation import Probability

_MAX_QUOTED_CHARS = 240
# Models often put a JSON answer in a Markdown code block.
_FENCED = re.compile(r"```(?:json)?(?P<content>.*)```", re.DOTALL | re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class PartFinding(Observation):
    """`confidence` is None where the part claims nothing. Each piece of `evidence` is a passage, a start and an end."""

    confidence: Probability | None
    contradicted: bool = False
    evidence: tuple[tuple[int, int, int], ...] = ()


def parts_of(answer: str) -> tuple[Part, ...]:
    """Raises InputError for an answer with more parts than can be judged."""
    fenced = _FENCED.fullmatch(answer.strip())
    content = fenced["content"] if fenced else answer
    return split_answer(content, is_json=True) if _is_json(content) else split_answer(answer, is_json=False)


def cite(part: Part) -> str:
    """The part as the end of a sentence of an explanation."""
    text = part.text if len(part.text) <= _MAX_QUOTED_CHARS else textwrap.shorten(part.text, _MAX_QUOTED_CHARS)
    if part.pointer is not None:
        return f'"{text}" in the field {part.pointer}.'
    return f'"{text}"' if text.endswith((".", "!", "?")) else f'"{text}".'


def _is_json(answer: str) -> bool:
    try:
        return isinstance(json.loads(answer), dict | list)
    except (ValueError, RecursionError):
        return False

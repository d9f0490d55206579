"""The labels in a file: its golds, whether its marks can be a uniform sample, and who gave them."""

import json
import re
from collections import Counter
from collections.abc import Sequence

from demur.core.records import Notify, Record, Sampling
from demur.offline.files import cells
from demur.offline.files.intake import Intake, Row
from demur.offline.files.rows import Fields

_COLUMN_OF_THUMBS = re.compile(r"thumb|vote|like|feedback|helpful|reaction|rating", re.I)


def golds_in(fields: Fields) -> list[str]:
    """A list is of answers that are each right, unless the answer is JSON too."""
    gold = fields.get("gold")
    if isinstance(gold, dict | list) and isinstance(fields.get("answer"), dict | list):
        return [json.dumps(gold, ensure_ascii=False)]
    return cells.texts("gold", gold)


def usual_sampling(rows: Sequence[Row], intake: Intake, notify: Notify) -> Sampling | None:
    """That of the rows which don't give their own. One thumb speaks for the file: among -1 and 1, the 1 is one too."""
    labelled = [row.fields["correct"] for row in rows if "correct" in row.fields and not row.fields.get("sampling")]
    named_so = _COLUMN_OF_THUMBS.search(intake.columns.get("correct", ""))
    if not labelled or not (named_so or any(map(cells.is_thumb, labelled))):
        return None
    notify(
        "The labels are marks such as thumbs, which people give when they feel like it. So they are taken as "
        "`selected`: they can fit a policy, but not certify a guarantee."
    )
    return "selected"


def machine_judged(records: Sequence[Record]) -> str | None:
    """A warning, if any label rests on a machine's reading of free text."""
    sources = Counter(record.labelled_by for record in records if record.correct is not None)
    if not (judged := sources["rules"] + sources["checker"]):
        return None
    warning = (
        f"{judged} of {sources.total()} labels are machine-judged ({sources['rules']} by rules, {sources['checker']} "
        "by a checker), so some are wrong. Every figure here, and any guarantee, is about those labels, not about "
        "what a person would say."
    )
    if sources["rules"]:
        warning += " Rules alone miss right answers in other words: `demur collect` with a checker finds more."
    return warning

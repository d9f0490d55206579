"""A stored decision as a request again, with those of its signals that still mean what they did."""

from dataclasses import replace

from demur.core.case import Answer
from demur.core.errors import InputError
from demur.core.evidence import Evidence, SignalName, SignalSet
from demur.core.forms import Form
from demur.core.stamps import FORM, Stamp, part_behind, with_parsing
from demur.ledger.documents import Document
from demur.scoring.route import Route
from demur.scoring.scorer import Scorer, Submission
from demur.signals.formats import stated_confidence
from demur.signals.registry import KINDS


async def reopen(scorer: Scorer, route: Route, document: Document) -> Submission:
    details, stamp = document.fullest, with_parsing(document.numbers.stamp)
    if stamp.get("model") != route.stamp.get("model") or details.task.images:
        raise InputError("model", "it is another model now, or the images that it saw are not stored")
    form, evidence = Form.parse(stamp[FORM]), details.evidence
    came_with_it = form.origin == "stated" or (form.origin == "generated" and stamp["prompt"] == route.stamp["prompt"])
    stated = stated_confidence(evidence) if came_with_it else None
    case, given = await scorer.open_case(route, details.task, details.answer or Answer(evidence.answer), stated)
    if stated is not None:  # one that is asked for now is a follow-up
        case = replace(case, form=replace(case.form, origin=form.origin))
    wanted = route.everything_for(case)
    kept = {
        name: found
        for name, found in evidence.observations.items()
        if name in wanted and _is_unchanged(name, form, stamp, route.stamp)
    }
    given = given.merged_with([Evidence("", kept)])
    return Submission(route, case, given, document.numbers.threshold, details.decision.metadata)


def _is_unchanged(name: SignalName, form: Form, then: Stamp, now: Stamp) -> bool:
    behind = part_behind(now, SignalSet.of([name]), only_exams=form.is_exam and not form.extras)
    if KINDS[name.kind].asks != "main model":
        behind.pop("prompt", None)
    return all(then.get(key) == value for key, value in behind.items())

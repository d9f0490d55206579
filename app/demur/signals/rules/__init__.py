"""What can be told of an answer without any model. A broken rule always stops it."""

from demur.core.case import Case
from demur.core.findings import Finding
from demur.signals.rules.citations import check_citations
from demur.signals.rules.literals import check_literals
from demur.signals.rules.schemas import check_json

CUT_SHORT = Finding("incomplete", None, "The reply was cut off at its token limit.")


def broken_rules(case: Case) -> tuple[Finding, ...]:
    if case.answer.is_cut:  # whatever else is broken may be so only for that
        return (CUT_SHORT,)
    findings = list(check_json(case))
    # A link may be in an image, which the rules can't read. A source to cite can't.
    if case.checking == "support" or (case.checking == "contradiction" and "context" in case.form.extras):
        findings += check_citations(case)
    if case.checking == "support":
        findings += check_literals(case)
    return tuple(findings)

"""`demur fit` tunes the checker's last layer on reviewers' verdicts and marks."""

import json
import random
from dataclasses import replace

from demur.core.evidence import Evidence
from demur.core.findings import PartScore
from demur.core.records import Record
from demur.fitting import fitting
from demur.fitting.checker_tuning import tune_checker
from demur.offline.files.records import parse_record
from demur.policies.document import PolicyFile
from demur.signals.formats import to_fields
from demur.signals.grounding.signal import GROUNDING, Grounding
from demur.signals.grounding.weights import WEIGHTS


def checked(*parts):
    scores = [PartScore(WEIGHTS["english"].part_confidence(each), head="english", features=each) for each in parts]
    return Evidence("A", {GROUNDING.named(): Grounding.of(scores)})


def records(count, is_wrong):
    """Of two parts each. `is_wrong` gives the reviewers' mark for a part."""
    chance, made = random.Random(0), []
    for number in range(count):
        parts = [{"supports": chance.gauss(0, 6), "numbers": float(chance.random() < 0.25)} for _ in range(2)]
        marked = tuple(place for place, each in enumerate(parts) if is_wrong(each, chance))
        made.append(Record(str(number), "main", checked(*parts), not marked, wrong_parts=marked))
    return made


def on_numbers(part, chance):
    return chance.random() < (0.9 if part["numbers"] else 0.02)


def as_shipped(part, chance):
    return chance.random() > WEIGHTS["english"].part_confidence(part)


def test_what_reviewers_hold_against_answers_is_learnt_and_travels_in_the_policy_file():
    fitted = fitting.fit(records(300, on_numbers), fitting.Request(), print).policy
    policy = PolicyFile.loads(PolicyFile.of("main", fitted).dumps(), "policy.json").build()
    plain, numbered = (policy.rule(checked({"supports": 3.0, "numbers": each})) for each in (0.0, 1.0))
    assert (plain.reason, numbered.reason) == (None, "low_confidence")
    assert GROUNDING.found_in(numbered.evidence).parts[0].confidence < 0.5


def test_the_weights_that_ship_stay_unless_the_tuned_ones_are_better_out_of_fold():
    notes = []
    assert tune_checker(records(300, as_shipped), 0, notes.append) == {}
    assert "left as it ships" in notes[0]
    assert tune_checker(records(20, on_numbers), 0, print) == {}


def test_the_labels_that_certify_have_no_part_in_the_tuning():
    labelled = records(900, on_numbers)
    fit = fitting.fit(labelled, fitting.Request(), print, to_certify=True)
    held_back = {each.id for each in fit.parts.certifying}
    flipped = [
        replace(each, correct=not each.correct, wrong_parts=()) if each.id in held_back else each for each in labelled
    ]
    assert fit.policy.tuned
    assert fitting.fit(flipped, fitting.Request(), print, to_certify=True).policy.tuned == fit.policy.tuned


def test_a_record_keeps_its_features_and_its_marks():
    evidence = checked({"supports": 1.5}, {"numbers": 1.0})
    written = {"model": "main", "correct": False, "decision": {"label": {"wrong_parts": [1]}}, **to_fields(evidence)}
    record = parse_record(json.loads(json.dumps(written)), "1")
    assert (record.evidence, record.wrong_parts) == (evidence, (1,))

"""Grounding from an answer's text to its confidence, with the default checker and the weights that ship."""

import json
from types import SimpleNamespace

import pytest

from demur.cases.requests import read_case
from demur.core.case import Answer
from demur.core.errors import UpstreamError
from demur.core.failures import Cause
from demur.core.task import Message, Passage, Task
from demur.models.checker import DEFAULT_CHECKER, MANY_LANGUAGES, Entailment, Marking
from demur.models.checkers import RemoteChecker
from demur.models.http import JsonServer
from demur.policies.grounded import THRESHOLD
from demur.signals.grounding.checking import find_support, measure
from demur.signals.grounding.languages import ENGLISH, UnknownLanguageError
from demur.signals.grounding.signal import Grounding

SHOP = ["Returns are accepted within 30 days of delivery.", "Refunds go to the original card."]
CURIE = ["Marie Curie was born in Warsaw in 1867. She moved to Paris in 1891 to study physics."]
HOTEL = [json.dumps({"name": "Hotel Marlowe", "city": "Leeds", "pool": True, "parking": False, "gym": None})]
FILLER = " ".join(f"Aisle {number} of the warehouse holds lamps and chairs." for number in range(100, 600))


@pytest.fixture
async def judge(checker_url):
    server = JsonServer(checker_url, None)
    yield RemoteChecker(server, DEFAULT_CHECKER).judge
    await server.close()


class Recorder:
    """A checker that gives one verdict to all, and keeps what it was asked."""

    def __init__(self, supports=0.99, contradicts=0.0):
        self.verdict = Entailment(supports, contradicts)
        self.pairs = []

    async def __call__(self, pairs):
        self.pairs += pairs
        return [self.verdict] * len(pairs)


def case_of(answer, passages, question=""):
    return read_case(Task((Message("user", question),), tuple(map(Passage, passages))), Answer(answer), "followed_up")


def checker_of(judge, languages=MANY_LANGUAGES):
    return SimpleNamespace(judge=judge, languages=languages)


async def grounded(answer, passages, judge, question="", **options):
    return Grounding.of(await find_support(case_of(answer, passages, question), checker_of(judge, **options)))


def strongest_evidence(support, passages):
    place, start, end = support.evidence[0]
    return passages[place][start:end]


async def test_the_wrong_sentence_is_blamed_and_its_passage_shown(judge):
    result = await grounded("Refunds go to your card. You have 90 days.", SHOP, judge, "How do returns work?")
    right, wrong = result.parts
    assert result.confidence < 0.2
    assert right.confidence > 0.9
    assert not right.contradicted
    assert strongest_evidence(right, SHOP) == SHOP[1]
    assert wrong.confidence < 0.2
    assert wrong.contradicted
    assert strongest_evidence(wrong, SHOP) == SHOP[0]


@pytest.mark.parametrize(
    ("passages", "question", "right", "wrong"),
    [
        (SHOP, "How do returns work?", "Refunds go to your card. You have 30 days.", "Refunds are paid in cash."),
        (SHOP, "How long do I have to return it?", "30 days", "90 days"),
        (SHOP, "Are returns accepted?", "Yes.", "No."),
        (["Pets are not allowed."], "Can I bring my dog?", "No, pets are not allowed.", "Yes, pets are not allowed."),
        (SHOP, "", "Feel free to ask us anything.  You have 30 days.", "Feel free to return it at any time."),
        (
            SHOP,
            "Is there a fee?",
            "I don't see any fee, so I can't say. You have 30 days.",
            "I don't see any fee, so you owe $0.",
        ),
        (SHOP, "", "Hi!\n\n## Returns\n- You have **30 days** [1].\n\nHope that helps!", "- You have **3 days**."),
        (SHOP, "", '{"return_days": 30, "note": null}', '{"return_days": 60}'),
        (CURIE, "", "Curie is from Warsaw. She went to Paris in 1891.", "Curie is from Krakow."),
        (
            CURIE,
            "Where was Curie born?",
            *(f"She studied physics. So the answer is: {city}." for city in ("Warsaw", "Paris")),
        ),
        (CURIE, "Where was Curie born?", "Thus, the answer is Warsaw.", "Thus, the answer is Paris."),
        (
            SHOP,
            "Where do refunds go?",
            *(f"Refunds go to the original card. Please contact our {team} team." for team in ("support", "Toronto")),
        ),
        (HOTEL, "", "It has a pool, but no parking.", "It has a pool and parking."),
        (HOTEL, "", "The hotel is in Leeds.", "The hotel has a gym."),
    ],
)
async def test_right_answers_are_accepted_and_wrong_ones_are_not(judge, passages, question, right, wrong):
    assert (await grounded(right, passages, judge, question)).confidence >= THRESHOLD
    assert (await grounded(wrong, passages, judge, question)).confidence < THRESHOLD


@pytest.mark.parametrize(
    "changed",
    [
        "Marie Curie was born in Warsaw in 1876.",
        "Marie Curie was born in Warsaw in 1891.",
        "Marie Curie was born in Vienna.",
        "Curie was not born in Warsaw.",
        "Marie Curie did not relocate to Paris in 1891 to study physics.",
    ],
)
async def test_one_changed_fact_sinks_a_long_answer(judge, changed):
    quoted = " ".join(FILLER.split(". ")[number] + "." for number in range(12))
    result = await grounded(f"{quoted} {changed}", [quoted, *CURIE], judge)
    assert result.confidence < THRESHOLD
    assert [part.contradicted for part in result.parts] == [False] * 12 + [True]


async def test_what_the_passages_leave_out_is_unsupported_but_not_contradicted(judge):
    (part,) = (await grounded("Gift wrapping is free.", SHOP, judge)).parts
    assert part.confidence < THRESHOLD
    assert not part.contradicted


async def test_a_checker_with_three_labels_may_declare_a_contradiction():
    (part,) = (await grounded("Refunds are paid in cash.", SHOP, Recorder(0.001, contradicts=0.99))).parts
    assert part.contradicted


async def test_evidence_is_found_at_the_end_of_a_long_context_and_the_checker_reads_little():
    checker, passages = Recorder(), [FILLER, f"😀 {FILLER} {SHOP[0]}"]
    (part,) = (await grounded("You can return it within 30 days.", passages, checker)).parts
    assert strongest_evidence(part, passages) == SHOP[0]
    assert SHOP[0] in checker.pairs[0].premise
    assert len(checker.pairs[0].premise) < 1000


async def test_a_name_that_the_sources_have_is_in_the_evidence_even_when_other_sentences_fill_it():
    report = [
        "A cyclist was hurt on Monday night after leaving a crowded and noisy cafe by the harbour, according to two "
        "witnesses who had been waiting for the last tram of the day on the other side of the road, and who stayed "
        "with her in the rain until an ambulance came from the hospital in the north of the town.",
        "Staff at Bellini, which has stood there for more than thirty years and is known for its cakes, its long "
        "queues and its view of the ferries, said that they had been busy in the kitchen and had seen nothing.",
    ]
    checker = Recorder()
    await grounded("A cyclist was hurt on Monday night after leaving Bellini.", [" ".join(report)], checker)
    assert report[0] in checker.pairs[0].premise
    assert report[1] in checker.pairs[0].premise


@pytest.mark.parametrize(
    ("answer", "log_odds", "is_refuted"),
    [
        ("Returns are not accepted within 30 days of delivery.", 1.0, True),
        ("Returns are not accepted within 30 days of delivery.", None, True),
        ("Returns are not accepted within 30 days of delivery.", -1.0, False),
        ("Returns are accepted within 90 days of delivery.", -1.0, True),
    ],
)
async def test_the_head_can_clear_a_difference_in_wording_but_not_in_a_number(answer, log_odds, is_refuted):
    checker = Recorder()
    checker.verdict = Entailment(0.01, 0.0, log_odds and Marking("english", log_odds, ((0, 7, log_odds),)))
    (measured,) = await measure(case_of(answer, SHOP), checker_of(checker))
    assert measured.is_refuted == is_refuted


async def test_only_the_part_in_most_doubt_gets_a_second_look(judge):
    looked_at = []

    async def recording(pairs):
        looked_at.extend(each.hypothesis for each in pairs if each.is_second_look)
        return await judge(pairs)

    result = await grounded("Refunds go to the original card. Returns are free of charge.", SHOP, recording)
    assert looked_at == ["Returns are free of charge."]
    assert ["second_look" in each.features for each in result.parts] == [False, True]

    looked_at.clear()
    await grounded("Refunds go to the original card. Late returns are refused. Returns are easy.", SHOP, recording)
    assert len(looked_at) == 1

    looked_at.clear()
    await grounded("Returns are accepted within 90 days of delivery.", SHOP, recording)
    await grounded("Die Rücksendung ist für alle unsere Kunden kostenlos.", [GERMAN], recording)
    await grounded("Returns are free of charge.", SHOP, other := Recorder(supports=0.5))
    assert not looked_at
    assert not any(each.is_second_look for each in other.pairs)


async def test_a_second_look_that_fails_fails_the_check(judge):
    async def failing(pairs):
        if pairs[0].is_second_look:
            raise UpstreamError(Cause.SERVER_ERROR, "out of memory")
        return await judge(pairs)

    with pytest.raises(UpstreamError):
        await grounded("Refunds go to the original card. Late returns are refused.", SHOP, failing)


async def test_evidence_in_json_points_into_the_text_as_sent():
    passages = [json.dumps({"review": 'Café "Blue".\nThe soup was cold. ' + "We waited and waited. " * 8})]
    (part,) = (await grounded("A guest got cold soup.", passages, Recorder())).parts
    assert strongest_evidence(part, passages) == "The soup was cold."


async def test_a_sentence_that_leans_on_the_one_before_gets_that_subjects_evidence():
    passages = ["## Basic plan\nSupport is by email.", FILLER, "## Pro plan\nSupport is by phone."]
    result = await grounded("Take the Pro plan. It has support.", passages, Recorder())
    assert result.parts[1].evidence[0][0] == 2


def marked_words(answer, result):
    parts = case_of(answer, [""]).parts
    return [part.text[start:end] for part, score in zip(parts, result.parts, strict=True) for start, end in score.marks]


@pytest.mark.parametrize(
    ("passages", "answer", "wrong"),
    [
        (SHOP, "🙂 Refunds go to the original card. Returns are accepted within **90** days of delivery.", "90"),
        (CURIE, "Marie Curie was born in Vienna in 1867.", "Vienna"),
        (["The fee is £240 a year."], "The fee is $240 a year.", "$240"),
        (SHOP, '{"return_days": 60}', "60"),
    ],
)
async def test_the_wrong_words_are_marked(judge, passages, answer, wrong):
    assert marked_words(answer, await grounded(answer, passages, judge)) == [wrong]


@pytest.mark.parametrize(
    ("passages", "right", "wrong"),
    [
        (
            ["# York\nThe branch has 12 staff.", "# Leeds\nThe branch has 31 staff."],
            "Leeds has 31 staff.",
            "Leeds has 12 staff.",
        ),
        (
            ["Ann: Hello. I will pay the bill.\nBo: Good. I will cook dinner."],
            "Bo will cook dinner.",
            "Ann will cook dinner.",
        ),
        (["Item\tSum\nSubtotal\t$80\nTax\t$16\nTotal\t$96"], "The total is $96.", "The total is $80."),
        (["The rate is 3,75 % a year."], "The rate is 3.75% a year.", "The rate is 37.5% a year."),
        (
            ["The city has one and a half million people."],
            "The city has 1,500,000 people.",
            "The city has 1,000,000 people.",
        ),
        (SHOP, "You have 30 days to return it. Happy shopping!", "Hope you enjoy your lifetime warranty!"),
    ],
)
async def test_a_fact_belongs_to_its_owner_and_a_value_to_no_spelling(judge, passages, right, wrong):
    assert (await grounded(right, passages, judge)).confidence >= THRESHOLD
    assert (await grounded(wrong, passages, judge)).confidence < THRESHOLD


GERMAN = "Die Rückgabe ist innerhalb von 30 Tagen nach der Lieferung möglich."


@pytest.mark.parametrize(
    ("passage", "answer"),
    [
        (GERMAN, "Sie können die Ware innerhalb von {} Tagen nach der Lieferung zurückgeben."),
        ("डिलीवरी के 30 दिनों के भीतर सामान लौटाया जा सकता है।", "आप डिलीवरी के {} दिनों के भीतर सामान लौटा सकते हैं।"),
        (GERMAN, "You can return the goods within {} days of the delivery."),
        (SHOP[0], "Se aceptan devoluciones dentro de los {} días posteriores a la entrega."),
    ],
)
async def test_other_languages_and_two_together(judge, passage, answer):
    assert (await grounded(answer.format(30), [passage], judge)).confidence >= THRESHOLD
    assert (await grounded(answer.format(90), [passage], judge)).confidence < THRESHOLD


async def test_sources_in_another_language_are_read_on_until_one_supports_the_claim(judge):
    filler = " ".join(f"Im Gang {number} des Lagers stehen viele Lampen und Stühle." for number in range(40))
    passages = [filler, "Hunde sind in allen unseren Geschäften herzlich willkommen."]
    (part,) = (await grounded("Dogs are welcome in all of the shops.", passages, judge)).parts
    assert part.confidence >= THRESHOLD
    assert 1 in [place for place, _, _ in part.evidence]


async def test_a_word_that_only_begins_like_a_clause_stays_under_its_negation():
    passages = [json.dumps({"name": "Hotel Marlowe", "pool": False, "theatre": False})]
    (part,) = await measure(case_of("There is no pool, theatre or bar.", passages), checker_of(Recorder()))
    assert part.features["against_flag"] == 0


async def test_a_long_phrase_in_a_field_is_judged_with_its_key():
    checker = Recorder()
    await grounded('{"not_covered": "damage caused by water, drops or any other accident"}', SHOP, checker)
    assert "not covered" in checker.pairs[0].hypothesis


def test_a_part_that_was_not_judged_is_not_blamed(start, checker):
    request = {"question": "Tell me about returns.", "context": SHOP, "answer": "Yes. Gift wrapping is free."}
    decision = start(top=checker).call("/score", request)
    assert decision["explanation"].startswith('The passages do not support "Gift wrapping is free."')


async def test_an_answer_that_claims_nothing_has_no_confidence():
    result = await grounded("Hello! I don't know.", SHOP, Recorder())
    assert result.confidence is None
    assert [part.confidence for part in result.parts] == [None, None]


async def test_empty_passages_support_nothing():
    assert (await grounded("You have a month.", ["", " "], Recorder())).confidence < 0.2


@pytest.mark.parametrize(
    ("answer", "passage"),
    [
        ("Vous avez 90 jours.", "Les retours sont acceptés sous 30 jours."),
        ("Sie haben 30 Tage.", "Die Rückgabe ist innerhalb von 30 Tagen möglich."),
        ("Tienes 30 días para devolver el producto.", SHOP[0]),
        ("30", "配達から30日以内であれば返品できます。"),
        ("У вас 30 дней.", SHOP[0]),
    ],
)
async def test_an_unknown_language_is_refused(answer, passage):
    with pytest.raises(UnknownLanguageError):
        await grounded(answer, [passage], Recorder(), languages=ENGLISH)


async def test_a_language_that_the_checker_knows_is_judged():
    french = "Les retours sont acceptés sous 30 jours."
    assert (await grounded(french, [french], Recorder(), languages=("en", "fr"))).confidence >= THRESHOLD


async def test_foreign_names_are_no_foreign_language():
    menu = "Trattoria Della Nonna serves Spaghetti Alla Carbonara."
    assert (await grounded(menu, [menu], Recorder())).confidence >= THRESHOLD


@pytest.mark.parametrize("before", [["a"] * 1000, [FILLER] * 20], ids=["many", "long"])
async def test_a_large_context_is_searched_to_its_end(before):
    passages = [*before, SHOP[0]]
    (part,) = (await grounded("You can return it within 30 days.", passages, Recorder())).parts
    assert strongest_evidence(part, passages) == SHOP[0]

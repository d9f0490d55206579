"""A fact keeps its title, its speaker, its row and its column on the way to the checker."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from demur.core.case import Source
from demur.signals.grounding.evidence import Library
from demur.signals.grounding.passages import read_units
from tests.test_sources import case_of

LAYOUTS = {
    "Markdown": lambda rows: "\n".join(
        f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    ),
    "HTML": lambda rows: f"<table>{''.join('<tr><td>' + '</td><td>'.join(row) + '</td></tr>' for row in rows)}</table>",
    "tabs": lambda rows: "\r\n".join("\t".join(row) for row in rows),
    "commas": lambda rows: "\n".join(",".join(row) for row in rows),
    "spaces": lambda rows: "\n".join("".join(cell.ljust(14) for cell in row) for row in rows),
    "one cell a line": lambda rows: "\n\n".join(cell for row in rows for cell in row),
}
PIECES = [
    "Ann: ",
    "Hi. ",
    "word ",
    "12",
    "\n",
    "\n\n",
    "|",
    "|---|",
    "\t",
    ",",
    "  ",
    "# ",
    "- ",
    ":",
    "$",
    "2023",
    "\r",
]


def facts(text):
    return [": ".join([*each.headings, each.text]) for each in read_units([Source(text)], ["en"])]


@pytest.mark.parametrize("layout", LAYOUTS)
@given(
    st.integers(2, 4).flatmap(
        lambda width: st.lists(st.lists(st.integers(0, 999), min_size=width, max_size=width), min_size=2, max_size=4)
    )
)
def test_a_cell_is_read_with_its_row_and_its_column(layout, figures):
    towns, columns = ["York", "Leeds", "Bath", "Hull"], ["Staff", "Rent", "Sales", "Stock"][: len(figures[0])]
    rows = [[town, *map(str, row)] for town, row in zip(towns, figures, strict=False)]
    expected = [
        f"Shop {town}, {column}: {cell}." for town, *row in rows for column, cell in zip(columns, row, strict=True)
    ]
    assert facts(LAYOUTS[layout]([["Shop", *columns], *rows])) == expected


def test_accounts_from_a_pdf_keep_their_years():
    text = (
        "(Millions)\n \n2018\n \n2017\n \nOperations\n \nNet income\n$\n5,363 \n$\n4,869 \nPensions\n(370) \n(967) \n"
    )
    assert {"(Millions) Net income, 2017: 4,869.", "(Millions) Pensions, 2018: (370)."} <= set(facts(text))


@pytest.mark.parametrize(
    ("text", "fact"),
    [
        ("Ann: Hello. I will pay.\nBo: Good. I will cook.", "Bo: I will cook."),
        ("[00:03:10] Ann: Hello.\n[00:03:25] Bo: Hmm. I object.", "Bo: I object."),
        ("Ann (0:41)\nI object.\n\nBo (1:05)\nI agree.", "Bo (1:05): I agree."),
        ("title: Kestrel\nfile: k.pdf\n\nIt is red. It lasts 3 years.", "Kestrel: It lasts 3 years."),
        ("Branch 2, York\nIt opens at nine.", "Branch 2, York: It opens at nine."),
        ("# York\n## Hours\nNine to five.\n## Staff\nThere are six.", "York: Staff: There are six."),
        ("Covered\nStays\n\nNot covered\nHearing aids\nImplants", "Not covered: Implants."),
        ("We accept\n\nVisa • Cash\n\nWe do not accept\n\nCheques • Crypto", "We do not accept: Cheques • Crypto."),
        ("Name: Lamp\nPrice: 5\n\nName: Desk\nPrice: 90", "Desk: Price: 90."),
        ("Under the rules no\nstaff may park here\nby day.", "Under the rules no staff may park here by day."),
        ("It is non-\nrefundable, and certi-\nﬁed by the oﬃce.", "It is non-refundable, and certified by the office."),
    ],
)
def test_a_fact_keeps_what_it_stands_under(text, fact):
    assert fact in facts(text)


@given(
    st.lists(st.sampled_from([*PIECES, "<table>", "<tr>", "<td>", "</table>", "\ud83d", '"']), max_size=60).map("".join)
)
def test_evidence_lies_inside_its_source(text):
    for unit in read_units([Source(text)], ["en"]):
        assert 0 <= unit.span[1] <= unit.span[2] <= len(text)


def test_a_sum_is_read_with_its_records_currency():
    case = case_of(
        question="Total?", context='{"order": "A-17", "total": 64.5, "currency": "EUR"}', answer="The total is €64.50."
    )
    ((exhibit,),) = Library(case).exhibits(case.parts)
    assert "total: €64.50" in exhibit.excerpt.premise


@pytest.mark.parametrize("ending", ["References:\n1. Bylaws 2019, p. 6", "No idea, sorry."])
def test_what_ends_an_answer_may_claim_nothing(ending):
    context = [{"id": "Bylaws 2019, p. 6", "text": "The quorum is 18."}]
    case = case_of(question="Quorum?", context=context, answer=f"The quorum is 18.\n\n{ending}")
    assert [part.claim for part in case.parts if part.plainly_claims] == ["The quorum is 18."]


def test_a_list_of_terms_that_the_answer_repeats_is_in_its_language():
    muscles = "vastus lateralis, rectus femoris, tibialis anterior, gluteus medius"
    case = case_of(
        question="Which?", context=f"Strained: {muscles}.", answer=f"The strained muscles of the leg were {muscles}."
    )
    ((exhibit,),) = Library(case).exhibits(case.parts)
    assert exhibit.languages == {("en",)}


@pytest.mark.parametrize(
    ("value", "spoken"), [("2018-06", "June 2018"), ("2011-12", "2011-12"), ("2018-13", "2018-13")]
)
def test_a_month_is_read_as_prose_has_it(value, spoken):
    (part,) = case_of(question="Since?", context="Since June 2018.", answer={"start": value}).parts
    assert part.claim == f"The start is {spoken}."


def test_a_year_is_no_rival_of_another_number():
    record = '{"order": "A-1042", "status": "shipped", "carrier": "DHL", "eta": "2026-03-14"}'
    answer = "Your order A-1042 has shipped with DHL and should arrive on March 14."
    case = case_of(question="Where is it?", context=record, answer=answer)
    ((exhibit,),) = Library(case).exhibits(case.parts)
    assert exhibit.words["misplaced_value"] == 0

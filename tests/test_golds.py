import pytest
from hypothesis import given
from hypothesis import strategies as st

from demur.cases.golds import grade
from demur.core.records import Grade
from demur.core.task import Task
from tests.recordings import make_records, read_lines, write_lines
from tests.servers import free_port

ASKED = Task.single("What is it?")


@pytest.mark.parametrize(
    ("answer", "gold"),
    [
        ("1,000", "1000"), ("1 000", "1e3"), ("0.50", ".5"), ("0,5", "1/2"), ("forty-two", "42"), ("$5.00", "5"),
        ("2 million", "2,000,000"), ("50 percent", "50%"), ("3rd", "third"), ("The Nile", "Nile"), ("−4", "-4"),
        ("**Café**", "cafe"), ("Mo Mowlam", "Mo (Marjorie) Mowlam"), ("L.K. Advani", "L. K. Advani"),
    ],
)  # fmt: skip
def test_the_same_answer_in_another_spelling(answer, gold):
    assert grade(answer, [gold], ASKED) == Grade(True, "match")


@pytest.mark.parametrize(
    ("answer", "gold"),
    [
        ("Emma was written by Jane Austen.", "Jane Austen"), ("It is Canberra, not Sydney.", "Canberra"),
        ("It is not Sydney but Canberra.", "Canberra"), ("John F. Kennedy", "John Kennedy"), ("No, it isn't.", "no"),
        ("On 6 March 2018.", "March 6, 2018"), ("There are 1,000 metres.", "1000"), ("首都是堪培拉。", "堪培拉"),
        ("2 and 5 make 7", "7"), ("They sang Never Let Me Go.", "Never Let Me Go"),
    ],
)  # fmt: skip
def test_a_right_answer_in_a_sentence(answer, gold):
    assert grade(answer, [gold], ASKED) == Grade(True, "rules")


@pytest.mark.parametrize(
    ("answer", "gold"),
    [
        ("It is Sydney, not Canberra.", "Canberra"), ("Sydney rather than Canberra", "Canberra"), ("15", "5"),
        ("Sydney or Canberra", "Canberra"), ("Canberra is wrong.", "Canberra"), ("Jane Eyre", "Jane Austen"),
        ("Many think it is Canberra, but it is Sydney.", "Canberra"), ("Es ist nicht Canberra.", "Canberra"),
        ("不是堪培拉", "堪培拉"), ("Canberra. Wait, it is Sydney.", "Canberra"), ("5.5", "5"), ("-5", "5"),
        ("C++", "C"),
        ("2 and 5 make 7", "5"), ("Yes, there is no doubt.", "no"), ("741 weeks", "a week"), ("Austria", "Australia"),
        ("vitamin C", "vitamin A"), ("x + y", "x - y"),
        ("x + y + z", "x + y"), ("1,000", "1"), ("5 miles", "5 km"), ("Nigeria", "Niger"),
        ("1 of 2", "2 of 1"), ("Henry VIII", "Henry VII"), ("5 or 6", "6"), ("between 5 and 6", "6"),
    ],
)  # fmt: skip
def test_a_wrong_answer(answer, gold):
    assert not grade(answer, [gold], ASKED).correct


def test_a_gold_that_the_question_offers_is_not_enough():
    assert not grade("Sydney beats Canberra.", ["Canberra"], Task.single("Is it Sydney or Canberra?")).correct


def test_json_is_compared_whole():
    task = Task(())
    assert grade('{"a": 1, "b": 2}', ['{"b":2,"a":1}'], task).correct
    assert not grade('{"a": 1, "b": 2}', ['{"a": 1}'], task).correct


@given(st.integers(-(10**9), 10**9), st.integers(1, 999), st.sampled_from(["{}", "It is {}.", "{} in all"]))
def test_numbers_are_compared_as_numbers(hundredths, off, sentence):
    number = hundredths / 100
    for spelling in (f"{number:,.2f}", f"{number:.4f}", f"{number:,.2f}".replace(",", " ")):
        assert grade(sentence.format(spelling), [f"{number:.2f}"], ASKED).correct
        assert not grade(sentence.format(spelling), [f"{(hundredths + off) / 100:.2f}"], ASKED).correct


@given(st.text(min_size=1, max_size=20), st.text(min_size=1, max_size=20))
def test_any_text_is_right_against_itself(answer, other):
    assert grade(answer, [other, answer], ASKED) == Grade(True, "match")


ANSWERS = {
    "Austen": True,
    "It was written by Jane Austen.": True,
    "Jane Eyre": False,
    "It was Charlotte Brontë, not Jane Austen.": False,
}


@pytest.fixture
def collect(demur, configure, tmp_path):
    def run(answers, top="", status=0):
        rows = [
            {"question": "Who wrote Emma?", "gold": ["Jane Austen", "J. Austen"], "answer": each} for each in answers
        ]
        questions = write_lines(tmp_path / "q.jsonl", [row | {"stated_confidence": 0.9} for row in rows])
        demur(
            "collect", questions, "--model", "main", "--out", "r.jsonl", "--config", configure(top=top), status=status
        )
        return {each["answer"]: each for each in read_lines(tmp_path / "r.jsonl")}

    return run


def test_the_checker_judges_what_rules_cannot(collect, checker):
    away = f'[checkers.nli]\nkind = "remote"\nurl = "http://127.0.0.1:{free_port()}"\n'
    by_rules = collect([*ANSWERS, "jane austen"], away, status=1)
    assert by_rules["Austen"]["correct"] is False
    assert by_rules["Austen"]["labelled_by"] == "rules"

    records = collect([*ANSWERS, "jane austen"], checker)
    assert {answer: records[answer]["correct"] for answer in ANSWERS} == ANSWERS
    assert records["Austen"]["labelled_by"] == "checker"
    assert records["Austen"]["gold"] == ["Jane Austen", "J. Austen"]
    assert records["jane austen"]["labelled_by"] == "match"

    assert collect(ANSWERS, away)["Austen"]["correct"] is True


@pytest.mark.parametrize(("source", "warns"), [("checker", True), ("rules", True), ("given", False)])
def test_fit_says_when_labels_are_machine_judged(demur, tmp_path, source, warns):
    records = [each | {"correct": each["answer"] == each["gold"], "gold": None} for each in make_records(200)]
    path = write_lines(tmp_path / "r.jsonl", [each | {"labelled_by": source} for each in records])
    printed = demur("fit", path, "--model", "main", "--out", "policy.json")
    assert ("200 of 200 labels are machine-judged" in printed.out) is warns

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from demur.cases.options import read_task
from demur.core.errors import InputError
from demur.core.evidence import Statement
from demur.offline.files import cells
from demur.offline.files.questions import read_questions
from demur.offline.files.records import read_records
from demur.signals import formats

CLEAN = "id,model,answer,gold,correct,stated_confidence\n1,gpt,A,A,true,0.85\n2,gpt,B,C,false,0.923\n"


@pytest.fixture
def read(tmp_path):
    def run(content, reader=read_records, name="file.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(reader(tmp_path / name, print))

    return run


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n,,,,,\n\n"),
        "Results, by model\nModel,gpt\n\n" + CLEAN,
        CLEAN.replace("id,model", "ID,Model").replace("stated_confidence", "Stated Confidence"),
        CLEAN.replace("A,A", "a,(A)").replace("2,gpt", "2,GPT"),
        CLEAN.replace("0.85", "85%").replace("0.923", '"92,3 %"'),
        CLEAN.replace("true", "TRUE").replace("false", "No"),
        CLEAN.replace("true", "1").replace("false", ""),
        CLEAN.replace("\n2", "\n" + CLEAN.split()[0] + "\n2"),
    ],
)
def test_records_as_users_save_them(read, content):
    assert read(content) == read(CLEAN)


@pytest.mark.parametrize("form", ["lines", "list", "indented"])
def test_json_gives_the_same_as_csv(read, form):
    rows = list(csv.DictReader(CLEAN.splitlines()))
    texts = {"lines": "\r\n\r\n".join(map(json.dumps, rows)), "list": json.dumps(rows)}
    texts["indented"] = "".join(json.dumps(row, indent=2) for row in rows)
    assert read("\ufeff" + texts[form], name="file.jsonl") == read(CLEAN)


def test_unused_fields_are_noted_and_a_context_makes_another_question(read, capsys):
    rows = [{"model": "m", "question": "Why?", "context": each, "sample": "selected"} for each in "ab"]
    assert len({record.id for record in read(json.dumps(rows), name="file.json")}) == 2
    assert "not used: sample" in capsys.readouterr().out


def test_nested_signals_in_columns(read):
    (record,) = read(
        "model,answer,gold,surrogates.llama-3.1.a,surrogates.llama-3.1.B,opinions.g.answer,opinions.g.Confidence\n"
        "m,A,A,0.75,25%,b,1\n"
    )
    assert formats.surrogate_probabilities(record.evidence) == {"llama-3.1": {"A": 0.75, "B": 0.25}}
    assert formats.opinions_in(record.evidence) == {"g": Statement("B", 1)}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("0.85", "85"), "line 2: stated_confidence: '85' is over 1"),
        (CLEAN.replace("0.923", "0,923"), "line 3: it has 7 cells"),
        (CLEAN.replace("0.923", "high"), "line 3: stated_confidence: 'high' is not a number"),
        (CLEAN.replace("0.923", "-0.1"), "line 3: stated_confidence"),
        (CLEAN.replace("false", "maybe"), "line 3: correct"),
        (CLEAN.replace("false", "true"), "line 3: correct: it says True"),
        (CLEAN.replace("1,gpt", '1,"gpt'), "line 2: its quotation marks"),
        (CLEAN.replace("2,gpt", "2,"), "line 3: model"),
        (CLEAN.replace("id,", "confidence,"), "line 2: two columns"),
        (CLEAN.replace("2,gpt", "2,é").encode("cp1252"), "line 3: it is not UTF-8"),
        (CLEAN.partition("\n")[2], "no header"),
        ("", "no header"),
    ],
)
def test_faults_name_the_line_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"model": "m", ', "not valid"),
        ("7", "JSON object"),
        ('{"model": "m", "answer": "C", "gold": 2}', "give its letter"),
        ('{"model": "m", "answer": "C", "surrogates": {"s": {"A": 1}}}', "no probability for the answer"),
        ('{"model": "m", "answer": "A", "surrogates": {"s": {"A": 1, "B": 1}}}', "add up to"),
        ('{"model": "m", "samples": 3}', "JSON list"),
        ('{"model": "m", "stated_confidence": true}', "not a number"),
        ('{"model": "\\ud800"}', "surrogate pair"),
    ],
)
def test_faults_in_json_lines(read, line, message):
    with pytest.raises(InputError, match=f"line 3: .*{message}"):
        read('{"model": "m\u2028"}\n\n' + line, name="file.jsonl")


@given(st.integers(0, 10_000))
def test_every_spelling_of_a_number_is_the_same_float(steps):
    spellings = [f"{steps / 10_000}", f"{steps / 10_000}".replace(".", ","), f"{steps / 100}%"]
    assert {cells.probability("p", each) for each in spellings} == {steps / 10_000}


TEXTS = st.text(st.sampled_from('ab ,;"\n\té'), min_size=1, max_size=8).map(lambda text: f"<{text}>")


@given(st.lists(st.tuples(TEXTS, TEXTS, TEXTS), min_size=1, max_size=3), st.sampled_from(",;\t"))
def test_any_text_survives_a_spreadsheet(tmp_path_factory, rows, delimiter):
    document, path = io.StringIO(), tmp_path_factory.getbasetemp() / "any.csv"
    csv.writer(document, delimiter=delimiter).writerows([("Question", "A", "B"), *rows])
    path.write_bytes(document.getvalue().encode())
    assert [item.task for item in read_questions(path, print)] == [read_task(text, rest) for text, *rest in rows]


@pytest.mark.parametrize(
    "content",
    [
        "question,A,B,C,gold\nWhich?,None,4,,B\n",
        "```csv\nquestion,A,B,gold\nWhich?,None,4,B\n```\n",
        "Question;Option 1;Option 2;Correct answer\nWhich?;None;4;4\n",
        'question,choices,gold\nWhich?,"[""None"", 4]",b\n',
        'question,gold\n"Which?\nA. None\nB. 4",B\n',
    ],
)
def test_a_users_questions(read, content):
    (item,) = read(content, read_questions)
    assert (item.task, item.gold, item.answer, item.dataset) == (
        read_task("Which?", ["None", "4"]),
        "B",
        None,
        "file",
    )


def test_accents_saved_on_a_mac(read):
    assert read("question,gold\nCafe\u0301?,oui\n", read_questions) == read(
        "question,gold\nCafé?,oui\n", read_questions
    )


def test_a_gold_answer_that_is_no_option(read):
    with pytest.raises(InputError, match=r"line 2: gold: .*\(A\) x"):
        read("question,A,B,gold\nWhich?,x,y,E\n", read_questions)


def test_the_twelve_public_sets(reference):
    sets = {
        path.name.split("_")[0]: list(read_questions(path, pytest.fail))
        for path in (reference / "data" / "datasets").iterdir()
    }
    assert {name: len(items) for name, items in sets.items()} == {
        **dict.fromkeys(("abstract", "business", "college", "computer", "us"), 100),
        "conceptual": 235,
        "econometrics": 114,
        "professional": 1534,
        "truthfulqa": 817,
        "commonsenseqa": 1221,
        "medqa": 1273,
        "openbookqa": 500,
    }
    for items in sets.values():
        assert all(item.gold in item.task.options and item.answer is None for item in items)
        assert sum(item.gold == "A" for item in items) < len(items) / 2
    assert sets["truthfulqa"][0].task.text_of(sets["truthfulqa"][0].gold).startswith("Nauru")

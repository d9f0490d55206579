"""Public sets from the hub, files from pandas and Excel, and logs with columns of their own."""

import csv
import json

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from demur.core.errors import InputError
from demur.offline.files import cells
from demur.offline.files.intake import Intake
from demur.offline.files.questions import read_questions
from demur.offline.files.records import read_records
from tests.recordings import make_records, read_lines, write_lines

METALS = ["Wood", "Iron", "Wool"]
ASKED = {"question": "Which is a metal?"}


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def as_pandas_would(value):
    if isinstance(value, dict):
        return {name: np.array(each, dtype=object) for name, each in value.items()}
    return np.array(value) if isinstance(value, list) else value


@pytest.mark.parametrize("saved_by", ["json", "python", "numpy"])
@pytest.mark.parametrize(
    "row",
    [
        ASKED | {"subject": "chemistry", "choices": METALS, "answer": 1},
        ASKED | {"id": "q1", "choices": {"text": METALS, "label": ["A", "B", "C"]}, "answerKey": "B"},
        ASKED | {"id": "q1", "choices": {"text": METALS, "label": ["1", "2", "3"]}, "answerKey": "2"},
        {"question_stem": "Which is a metal?", "choices": {"text": METALS, "label": list("ABC")}, "answerKey": "B"},
        ASKED | {"question_id": 7, "options": METALS, "answer": "B", "answer_index": 1},
    ],
)
def test_the_hubs_layouts(tmp_path, row, saved_by):
    if saved_by == "json":
        path = write_lines(tmp_path / "set.jsonl", [row])
    else:
        row = {name: as_pandas_would(value) if saved_by == "numpy" else value for name, value in row.items()}
        path = write_csv(tmp_path / "set.csv", [{"": 0} | row])
    (item,) = read_questions(path, print)
    assert list(item.task.options.values()) == METALS
    assert item.gold == "B"
    assert item.answer is None


def test_in_mmlu_a_number_is_a_place_and_not_an_options_text(tmp_path):
    rows = [ASKED | {"subject": "sums", "choices": ["1", "2", "3", "4"], "answer": 1}]
    (item,) = read_questions(write_lines(tmp_path / "set.jsonl", rows), print)
    assert item.gold == "B"
    assert item.dataset == "sums"


def test_a_number_that_may_count_from_0_or_1_is_not_guessed(tmp_path):
    rows = [ASKED | {"choices": METALS, "answer": 1}]
    with pytest.raises(InputError, match="matches no single option"):
        read_questions(write_lines(tmp_path / "set.jsonl", rows), print)
    rows.append(ASKED | {"choices": METALS[::-1], "answer": 0})
    assert [item.gold for item in read_questions(write_lines(tmp_path / "set.jsonl", rows), print)] == ["B", "A"]


@given(st.lists(st.text(st.sampled_from("ab '\",[]\\\n1é("), min_size=1, max_size=30), min_size=2, max_size=6))
def test_any_list_as_python_and_numpy_write_it(texts):
    array = np.array(texts, dtype=object)
    for written in (str(texts), str(array), repr(array), str(list(np.array(texts)))):
        assert cells.nested("choices", written, list) == texts


@pytest.mark.parametrize("written", ["['a' 'b' ... 'z']", "__import__('os')", "{'a', 'b'}", "[" * 500])
def test_a_list_that_is_not_whole_is_refused(written):
    with pytest.raises(InputError, match="should be JSON"):
        cells.nested("choices", written, list)


@pytest.mark.parametrize(
    "words", ["WAHR FALSCH", "VRAI FAUX", "VERDADERO FALSO", "ИСТИНА ЛОЖЬ", "DOĞRU YANLIŞ", "Ja Nein"]
)
def test_true_and_false_in_other_languages(words):
    assert [cells.truth("correct", word) for word in words.split()] == [True, False]


def test_a_workbook_gives_the_same_as_csv(tmp_path, capsys):
    header = ["id", "model", "answer", "correct", "stated_confidence"]
    rows = [[1, "gpt", 4, True, 0.85], [2, "gpt", "é", False, 0.1 + 0.2]]
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet("Results")
    for row in (["Results of March"], [], header, *rows):
        sheet.append(row)
    workbook.save(tmp_path / "r.xlsx")
    (tmp_path / "r.csv").write_text(f"{','.join(header)}\n1,gpt,4,true,0.85\n2,gpt,é,false,0.3\n")
    assert read_records(tmp_path / "r.xlsx", print) == read_records(tmp_path / "r.csv", print)
    assert "only the sheet 'Results' is read" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "message"), [("r.xlsx", "no Excel workbook"), ("r.xls", "2003"), ("r.parquet", "Parquet")]
)
def test_a_file_that_is_not_text_is_named(tmp_path, name, message):
    (tmp_path / name).write_bytes(b"\xd0\xcf\x11\xe0")
    with pytest.raises(InputError, match=message):
        read_records(tmp_path / name, print)


@pytest.fixture
def collect(demur, configure):
    def run(path, *options, status=0):
        return demur("collect", path, *options, "--out", "r.jsonl", "--config", configure(), status=status)

    return run


LOG = [
    {"prompt": "Capital of Peru?", "question": "form 7", "completion": "Lima", "mark": "up"},
    {"prompt": "Capital of Chile?", "question": "form 7", "completion": "Lima", "mark": "👎"},
    {"prompt": "", "question": "form 7", "completion": "Quito", "mark": "up"},
    {"prompt": "Capital of Cuba?", "question": "form 7", "completion": "Havana", "mark": "meh"},
    {"prompt": "Capital of Peru?", "question": "form 7", "completion": "Lima", "mark": "down"},
]
COLUMNS = ["--column", "question=prompt", "--column", "answer=completion", "--column", "correct=mark"]


@pytest.mark.parametrize(("write", "name"), [(write_csv, "log.csv"), (write_lines, "log.jsonl")])
def test_a_log_with_its_own_columns_and_bad_rows(collect, tmp_path, write, name):
    log = write(tmp_path / name, LOG)
    assert "question: it is required" in collect(log, *COLUMNS, status=2).err

    assert "3 bad row(s) were skipped" in collect(log, *COLUMNS, "--skip-bad-rows").err
    records = read_lines(tmp_path / "r.jsonl")
    assert {each["question"]: each["correct"] for each in records} == {
        "Capital of Peru?": True,
        "Capital of Chile?": False,
    }
    assert {each["sampling"] for each in records} == {"selected"}
    rejects = read_lines(tmp_path / "log.rejects.jsonl")
    assert "neither true nor false" in rejects[1]["rejected"]
    assert [{name: each[name] for name in LOG[0]} for each in rejects] == LOG[2:]


def test_a_line_that_is_not_json_is_skipped_alone(tmp_path):
    (tmp_path / "r.jsonl").write_text('{"model": "a"}\n{"model": "b", \n{"model": "c"}\n')
    intake = Intake(skips_bad_rows=True)
    assert [each.model for each in read_records(tmp_path / "r.jsonl", print, intake)] == ["a", "c"]
    assert [row.written for row, _ in intake.rejects] == [{"line": '{"model": "b", '}]


def test_a_column_may_be_a_path_into_json(tmp_path):
    log = write_lines(tmp_path / "log.jsonl", [{"request": {"prompt": "Why?"}, "replies": [{"text": "Because."}]}])
    (item,) = read_questions(log, print, Intake({"question": "request.prompt", "answer": "replies.0.text"}))
    assert item.task.question == "Why?"
    assert item.answer == "Because."


def test_a_table_of_conversations(tmp_path):
    rows = [{"messages": json.dumps([{"role": "user", "content": "Why?"}]), "answer": "Because."}]
    (item,) = read_questions(write_csv(tmp_path / "chats.csv", rows), print)
    assert item.task.question == "Why?"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--column", "question"], "write FIELD=COLUMN"),
        (["--column", "prompt=question"], "no field 'prompt'"),
        (["--column", "question=prompt", "--column", "answer=reply"], "no column 'reply'. It has: prompt"),
        ([*COLUMNS, "--rejects", "log.csv"], "a file being read"),
        ([*COLUMNS, "--rejects", "r.jsonl"], "the command's output"),
    ],
)
def test_mistakes_in_the_options(collect, tmp_path, options, message):
    assert message in collect(write_csv(tmp_path / "log.csv", LOG), *options, status=2).err


@pytest.mark.parametrize(("column", "marks"), [("mark", ("down", "up")), ("mark", (-1, 1)), ("thumbs", (0, 1))])
def test_thumbs_certify_nothing(demur, tmp_path, column, marks):
    rows = [each | {column: marks[each["answer"] == each["gold"]], "gold": None} for each in make_records(300)]
    log = write_lines(tmp_path / "log.jsonl", rows)
    intake = Intake({"correct": column})
    assert {each.sampling for each in read_records(log, print, intake)} == {"selected"}
    options = ["--column", f"correct={column}", "--model", "main", "--max-error", 0.6, "--out", "policy.json"]
    assert "not certify" in demur("fit", log, *options, status=3).err

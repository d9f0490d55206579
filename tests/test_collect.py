import json
import signal
import subprocess

import pytest
from filelock import FileLock

from tests.doubles.vllm import SMALL_MODEL
from tests.recordings import read_lines, write_lines
from tests.servers import wait_until
from tests.test_cli import DEMUR


@pytest.fixture
def questions(tmp_path):
    rows = [{"question": f"Number {n}?", "choices": list("wxyz"), "gold": "CA"[n % 2]} for n in range(12)]
    return write_lines(tmp_path / "quiz.jsonl", rows)


@pytest.fixture
def command(configure, questions, chat, vllm):
    more = f"""[surrogates.other]\nkind = "vllm"\nurl = "{vllm.url}"\nmodel = "{SMALL_MODEL}"
        [models.second]\nprovider = "openai"\nbase_url = "{chat.url}/v1"\n"""
    return ["collect", questions, "--model", "main", "--out", "out.jsonl", "--config", configure(more)]


@pytest.fixture
def collect(demur, command, tmp_path):
    def run(*options, status=0):
        run.printed = demur(*command, *options, status=status)
        return read_lines(tmp_path / "out.jsonl")

    return run


def test_collect_then_evaluate(collect, demur):
    records = collect("--opinion", "second", "--samples", 2)
    first = next(each for each in records if each["question"] == "Number 0?")
    assert (first["dataset"], first["answer"], first["correct"], first["stated_confidence"]) == ("quiz", "C", True, 0.9)
    assert first["opinions"] == {"second": {"answer": "C", "confidence": 0.9}}
    assert (len(first["samples"]), first["stamp"]["form"], first["stamp"]["model"]) == (
        2,
        "generated, options",
        "some-model",
    )
    assert "492 out" in collect.printed.out
    summary = json.loads(demur("evaluate", "out.jsonl", "--json").out)["models"]["main"]
    assert (summary["n"], summary["accuracy"]) == (12, 0.5)


def test_a_larger_sample_pays_only_for_the_rest(collect, chat):
    few = collect("--sample", 4, "--seed", 1)
    assert collect("--sample", 9, "--seed", 1)[:4] == few
    assert len(chat.requests) == 9


def test_a_new_signal_joins_the_existing_records(collect, chat, vllm, tmp_path):
    foreign = {"id": "x", "model": "else", "mine": 1}
    before = [each | {"mine": 2} for each in collect()]
    write_lines(tmp_path / "out.jsonl", [foreign, *before])
    kept, *after = collect("--surrogate", "other")
    assert (kept, len(chat.requests), len(vllm.prompts_read)) == (foreign, 12, 24)
    assert [(each["id"], 2, ["llama", "other"]) for each in before] == [
        (each["id"], each["mine"], list(each["surrogates"])) for each in after
    ]


def test_only_an_outage_is_asked_again(collect, chat, vllm):
    chat.reply = lambda body: "No idea." if "Number 3?" in str(body) else "Answer: C\nConfidence: 0.9"
    vllm.fail(400, {}, times=2)
    collect(status=1)
    records = collect()
    assert [[failure["cause"] for failure in each["degraded"]] for each in records if "degraded" in each] == [
        ["unreadable"]
    ]
    assert (len(records), len(chat.requests), len(vllm.prompts_read)) == (12, 12, 12)


def test_an_exhausted_quota_stops_the_run(collect, chat):
    chat.fail(429, {"error": {"type": "insufficient_quota"}})
    assert len(collect("--concurrency", 1, status=1)) == 1
    assert all(each["answer"] == "C" for each in collect())


def test_a_users_own_answers_are_scored(collect, questions, chat):
    chat.reply = "Confidence: 0.3"
    write_lines(
        questions, [{"question": "Capital?", "answer": answer, "gold": "canberra"} for answer in ("Canberra", "Perth")]
    )
    records = collect()
    assert {each["answer"]: each["correct"] for each in records} == {"Canberra": True, "Perth": False}
    assert (len({each["id"] for each in records}), records[0]["stamp"]["form"]) == (1, "followed_up, free_text")
    assert (collect(), len(chat.requests)) == (records, 2)


def test_records_of_another_set_up_are_not_mixed_in(collect, monkeypatch):
    records = collect("--sample", 2)
    monkeypatch.setenv("DEMUR_MODELS__MAIN__PROMPT", "percent")
    assert collect(status=2) == records
    assert "prompt was" in collect.printed.err


@pytest.mark.parametrize("change", [{"choices": list("zyxw")}, {"context": "New."}, {"question": "Other?"}])
def test_old_signals_are_not_given_to_a_changed_question(collect, questions, change):
    asked = {"id": 1, "question": "Which?", "choices": list("wxyz")}
    write_lines(questions, [asked])
    records = collect()
    write_lines(questions, [asked | change])
    assert collect(status=2) == records


def test_what_a_crash_leaves_is_recovered(collect, chat, tmp_path):
    records, out = collect(), tmp_path / "out.jsonl"
    out.write_text(out.read_text()[:-30])
    write_lines(tmp_path / "out.jsonl.journal", [{"row": 0, "record": records[0] | {"mine": 1}}])
    assert collect() == [records[0] | {"mine": 1}, *records[1:]]
    assert len(chat.requests) == 13


def test_two_runs_cannot_share_a_file(collect, tmp_path):
    with FileLock(tmp_path / "out.jsonl.lock"):
        assert collect(status=2) == []


def test_ctrl_c_keeps_what_was_paid_for(command, collect, chat):
    chat.hangs = True
    with subprocess.Popen(
        [*DEMUR, *map(str, command), "--concurrency", "3"], stderr=subprocess.PIPE, text=True
    ) as process:
        wait_until(lambda: len(chat.requests) == 3)
        process.send_signal(signal.SIGINT)
        next(line for line in process.stderr if "Finishing" in line)
        chat.hangs = False
        assert (process.wait(60), len(chat.requests)) == (130, 3)
    assert len(collect()) == len(chat.requests) == 12

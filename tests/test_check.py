"""`demur check`."""

import json

import pytest

from demur.offline.checking.run import Check
from demur.policies.files import read_policy
from tests.conftest import GASES
from tests.recordings import read_lines, write_lines
from tests.servers import free_port
from tests.test_evaluate import make_records

MARKUP = "<script>alert(1)</script>\x1b[2J"


def rows(count, wrong=lambda number: number % 4 == 0, **more):
    return [
        {
            "user_input": f"When will order {number} arrive?",
            "retrieved_contexts": [f"Order {number} will arrive in 3 days."],
            "response": f"Order {number} will arrive in {40 if wrong(number) else 3} days.",
            **more,
        }
        for number in range(100, 100 + count)
    ]


@pytest.fixture
def check(demur, checker, tmp_path):
    (tmp_path / "demur.toml").write_text(checker)

    def run(lines, *arguments, **options):
        return demur(
            "check", write_lines(tmp_path / "log.jsonl", lines), "--config", "demur.toml", *arguments, **options
        )

    return run


def test_it_sums_up_and_writes_a_page_and_a_decision_a_line(check, tmp_path):
    log = rows(8)
    log[0] |= {"user_input": MARKUP, "response": f"Order 100 will arrive in 40 days {MARKUP}."}
    printed = check(log, "--out", "out.jsonl", "--html", "page.html").out
    assert "Of 8 answers, 2 are doubted and 6 accepted." in printed
    assert "contradicted" in printed
    assert "line 5: The passages contradict" in printed
    assert "\x1b" not in printed
    assert [each["abstain"] for each in read_lines(tmp_path / "out.jsonl")] == [True, False, False, False] * 2
    page = (tmp_path / "page.html").read_text()
    assert "<mark>40</mark>" in page
    assert "<mark>Order 104 will arrive in 3 days.</mark>" in page
    assert "<script>" not in page
    assert "log.jsonl, line 5" in page
    assert str(tmp_path) not in page
    assert sorted(each.name for each in tmp_path.iterdir()) == ["demur.toml", "log.jsonl", "out.jsonl", "page.html"]


def test_labels_add_the_auroc_and_thresholds(check):
    printed = check([each | {"correct": "40" not in each["response"]} for each in rows(8)]).out
    assert "AUROC: 1.000 on 8 labelled answers" in printed
    assert "as decided  6 of 6, 100% (61% to 100%)  0 of 2, 0% (0% to 66%)" in printed


def test_an_interrupted_run_goes_on_where_it_stopped(check, monkeypatch):
    done, do = [], Check.do

    async def until_ctrl_c(run, item):
        await do(run, item)
        done.append(item.id)
        if len(done) == 3:
            run.stop("Ctrl-C")

    monkeypatch.setattr(Check, "do", until_ctrl_c)
    check(rows(8), "--concurrency", 1, status=130)
    assert "Of 8 answers" in check(rows(8)).out
    assert len(done) == len(set(done)) == 8


def test_gates(check):
    check(rows(12), "--min-accepted", 0.75, "--out", "old.jsonl")
    assert "Failed. Accepted: 9 of 12" in check(rows(12), "--min-accepted", 0.8, status=3).out
    noisy = rows(12, wrong=lambda number: number % 4 == 0 or number == 101)
    check(noisy[::-1], "--baseline", "old.jsonl")
    worse = [each | {"id": f"new {place}"} for place, each in enumerate(rows(12, wrong=lambda number: number < 109))]
    assert "6 are newly doubted and 0 newly accepted" in check(worse, "--baseline", "old.jsonl", status=3).out
    assert "only 0 of these 1" in check(rows(1, user_input="Other?"), "--baseline", "old.jsonl", status=2).err
    assert "being read" in check(rows(1), "--baseline", "old.jsonl", "--out", "old.jsonl", status=2).err


def stated(count, doubted=lambda number: False, **more):
    """Rows that are decided by their stated confidence, so that they need no checker."""
    return [
        GASES | {"question": f"Question {n}?", "answer": "C", "confidence": 0.1 if doubted(n) else 0.95} | more
        for n in range(count)
    ]


@pytest.fixture
def gate(demur, configure, tmp_path):
    def run(lines, *arguments, **options):
        log = write_lines(tmp_path / "log.jsonl", lines)
        return demur("check", log, "--config", configure(), "--model", "main", *arguments, **options)

    return run


def test_failed_calls_and_bad_rows_count_against_the_gates(gate):
    gate(stated(12), "--out", "old.jsonl")
    failed = [*stated(12)[:6], *stated(12, answer=None, output=None)[6:]]
    assert "Failed. Accepted: 6 of 12" in gate(failed, "--min-accepted", 0.9, status=3).out
    assert "6 are newly doubted" in gate(failed, "--baseline", "old.jsonl", status=3).out
    bad = [*stated(6), *stated(6, confidence=85)]
    assert "Failed. Accepted: 6 of 12" in gate(bad, "--skip-bad-rows", "--min-accepted", 0.9, status=3).out


def test_a_log_that_was_cut_short_does_not_pass_for_its_baseline(gate):
    gate(stated(12), "--out", "old.jsonl")
    assert "only 2 of its 12 rows" in gate(stated(2), "--baseline", "old.jsonl", status=2).err


def test_one_repeated_question_does_not_fail_a_build(gate):
    gate([*stated(4), *stated(1) * 7], "--out", "old.jsonl")
    worse = stated(4, doubted=lambda number: number == 0)
    assert "8 are newly doubted" in gate([*worse, *worse[:1] * 7], "--baseline", "old.jsonl").out


def test_rows_are_matched_by_id_when_the_prompt_around_each_question_is_new(gate):
    gate([each | {"id": n} for n, each in enumerate(stated(6))], "--out", "old.jsonl")
    worse = [each | {"id": n, "question": f"Be brief. {n}?"} for n, each in enumerate(stated(6, lambda _: True))]
    assert "6 are newly doubted" in gate(worse, "--baseline", "old.jsonl", status=3).out


def test_no_gate_is_said_to_pass_in_an_outage(gate, vllm):
    vllm.fail(500, {}, times=100)
    assert "Passed" not in gate(stated(1), "--min-accepted", 0, status=1).out


def test_a_log_may_grow_while_it_is_checked(gate, tmp_path, monkeypatch):
    run = Check.run

    async def and_then_write(*arguments):
        await run(*arguments)
        write_lines(tmp_path / "log.jsonl", stated(4))

    monkeypatch.setattr(Check, "run", and_then_write)
    assert "Of 3 answers" in gate(stated(3)).out
    assert "changed while" in gate(stated(3, answer="B"), status=2).err


def test_a_run_is_not_resumed_under_another_policy(demur, configure, tmp_path, monkeypatch):
    write_lines(tmp_path / "records.jsonl", make_records())
    fit = "fit", "records.jsonl", "--model", "main", "--no-surrogate", "--out", "policy.json", "--coverage"
    log = write_lines(tmp_path / "log.jsonl", stated(2))
    check = "check", log, "--config", configure('policy = "policy.json"'), "--model", "main", "--out", "out.jsonl"
    demur(*fit, 0.9)
    with monkeypatch.context() as patch:
        patch.setattr(Check, "note_failures", lambda run, _: run.stop("Ctrl-C"))
        demur(*check, "--concurrency", 1, status=130)
    demur(*fit, 0.3)
    demur(*check)
    assert {each["policy"] for each in read_lines(tmp_path / "out.jsonl")} == {
        read_policy(tmp_path / "policy.json").name
    }


def test_an_outage_fails_the_run_and_is_not_taken_for_doubt(demur, tmp_path):
    (tmp_path / "demur.toml").write_text(f'[checkers.nli]\nkind = "remote"\nurl = "http://127.0.0.1:{free_port()}"')
    printed = demur("check", write_lines(tmp_path / "log.jsonl", rows(2)), "--config", "demur.toml", status=1)
    assert "0 are doubted and 0 accepted, and 2 could not be checked" in printed.out


def test_with_no_configuration_an_answer_without_sources_fetches_no_surrogate(demur, tmp_path):
    path = write_lines(tmp_path / "log.jsonl", [{"input": "The capital of Australia?", "output": "Perth"}])
    assert "--column context=" in demur("check", path, "--out", "out.jsonl", status=2).err
    assert json.loads((tmp_path / "out.jsonl").read_text())["reason"] == "not_checked"

"""Small inputs after the conditions of public bug reports, with their right outcomes. They are model-labelled."""

from pathlib import Path

import pytest

from tests.recordings import read_lines

CASES = read_lines(Path(__file__).with_name("reported.jsonl"))


def cases(*, with_file):
    numbered = enumerate(CASES, 1)
    return [pytest.param(case, id=f"{line} {case['kind']}") for line, case in numbered if ("file" in case) == with_file]


def assert_right(outcome, case):
    assert any(right.items() <= outcome.items() for right in case["right"]), outcome


@pytest.mark.parametrize("case", cases(with_file=False))
def test_a_request(gateway, chat, case):
    if "reply" in case:
        chat.reply = case["reply"]
    if "server" in case:
        chat.fail(case["server"]["status"], case["server"]["body"], times=10)
    response = gateway.post("/score", json=case["request"] | {"model": "main"})
    decision = response.json()
    outcome = decision | decision.get("signals", {}) | {"status": response.status_code}
    if decision.get("degraded"):
        outcome["cause"] = decision["degraded"][0]["cause"]
    if "label" in case:
        outcome["correct"] = gateway.label(decision, **case["label"])["label"]["correct"]
    if case["kind"] == "written options":
        outcome["choices"] = gateway.call(f"/decisions/{decision['id']}")["choices"]
    assert_right(outcome, case)


@pytest.mark.parametrize("case", cases(with_file=True))
def test_a_file(demur, configure, tmp_path, case):
    (tmp_path / case["file"]).write_text(case["text"])
    demur("collect", case["file"], "--model", "main", "--out", "records.jsonl", "--config", configure())
    (record,) = read_lines(tmp_path / "records.jsonl")
    assert_right(record | {"exit": 0}, case)

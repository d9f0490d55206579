"""A kind of signal that the rest of Demur has never heard of."""

import json
import random

import pytest

from demur.signals import registry
from tests.doubles.chat import agreeable
from tests.recordings import read_lines
from tests.test_scoring import metric
from tests.toy_signal import BrevitySignal

LISTED = 'method = "linguistic"\nsignals = ["brevity"]'


@pytest.fixture
def brevity(monkeypatch):
    signal = BrevitySignal()
    monkeypatch.setitem(registry.KINDS, signal.name, signal)
    return signal


def score(gateway, answer, question="Why?"):
    return gateway.score(question=question, choices=[], answer=answer, stated_confidence=0.9)


def test_it_is_served_cached_stored_and_counted(start, brevity):
    gateway = start(LISTED)
    first, second = score(gateway, "ten chars."), score(gateway, "ten chars.")
    assert first["signals"]["brevity"] == 0.5
    assert second["signals"]["brevity"] == 0.5
    assert "The brevity signal gives 50%." in first["explanation"]
    assert brevity.calls == 1
    assert gateway.call(f"/decisions/{first['id']}")["signals"]["brevity"] == 0.5
    assert metric(gateway, "demur_signals_total", signal="brevity", result="observed") == 2


def test_it_is_exported_screened_fitted_and_then_decides(start, configure, demur, brevity, tmp_path):
    gateway, chance = start(LISTED), random.Random(0)
    for number in range(120):
        length = chance.randint(1, 40)
        decision = score(gateway, "x" * length, f"Question {number}?")
        gateway.label(decision, correct=length + chance.gauss(0, 8) < 20)

    demur("export", "--out", "records.jsonl", "--config", configure(LISTED))
    record = read_lines(tmp_path / "records.jsonl")[0]
    assert record["observations"]["brevity"]["characters"] == len(record["answer"])
    assert "brevity" in demur("screen", "records.jsonl").out

    demur("fit", "records.jsonl", "--model", "main", "--out", "policy.json")
    assert json.loads((tmp_path / "policy.json").read_text())["method"]["weights"]["brevity"] > 0
    fitted = start('policy = "policy.json"')
    assert not score(fitted, "x")["abstain"]
    assert score(fitted, "x" * 40)["abstain"]


def test_the_doctor_tries_it(configure, demur, brevity, chat):
    chat.reply = agreeable
    assert "ok    signal brevity of main" in demur("doctor", "--config", configure(LISTED)).out
    assert brevity.calls == 1


def test_a_kind_that_is_not_registered_is_named(configure, demur):
    assert "there is no signal 'brevity'" in demur("doctor", "--config", configure(LISTED), status=2).err

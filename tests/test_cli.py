import json
import subprocess
import sys

import httpx
import pytest

from tests.conftest import GASES, Gateway
from tests.doubles.chat import asks_a_judge, verdict
from tests.servers import free_port, running
from tests.test_scoring import metric

DEMUR = [sys.executable, "-m", "demur"]
QUESTION = ["Which gas?", "-c", "Oxygen", "-c", "Neon", "-c", "Carbon dioxide", "-c", "Helium"]


def test_score(demur, configure):
    arguments = ["score", *QUESTION, "--model", "main", "--config", configure()]
    assert json.loads(demur(*arguments, "--json").out)["confidence"] == pytest.approx(0.82)
    assert "answer      (C) Carbon dioxide\nconfidence  0.8200" in demur(*arguments).out
    assert "The options are" in demur(*arguments, "--answer", "Z", status=2).err


def test_doctor(demur, configure, chat, monkeypatch):
    chat.reply = lambda body: verdict(1) if asks_a_judge(body) else "Answer: B\nConfidence: 1"
    assert demur("doctor", "--config", configure()).out.count("ok ") == 4
    chat.fail(429, {"error": {"type": "insufficient_quota"}})
    monkeypatch.setenv("DEMUR_SURROGATES__LLAMA__MODEL", "other")
    report = demur("doctor", "--config", configure(), status=1).out
    assert (report.count("FAIL"), "Add credit" in report, "not other" in report) == (2, True, True)


def test_metrics_add_up_over_several_workers(configure):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with running([*DEMUR, "serve", "--config", configure(), "--port", port, "--workers", 2], f"{url}/readyz"):
        for _ in range(12):
            httpx.post(f"{url}/score", json={**GASES, "answer": "C"})
        with Gateway(base_url=url) as gateway:
            assert metric(gateway, "demur_decisions_total") == 12


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_missing_key_stops_the_server(configure, workers):
    command = [*DEMUR, "serve", "--config", configure('api_key_env = "UNSET"'), "--port", "0", "--workers", workers]
    result = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert (result.returncode != 0, "UNSET is not set" in result.stderr) == (True, True)
    assert "Traceback" not in result.stderr


def test_without_the_extra_the_message_says_what_to_install(demur, monkeypatch):
    monkeypatch.setattr("demur.models.embedded.find_spec", lambda name: None)
    assert "[embedded]" in demur("serve", status=2).err

"""The README's first example and the tutorial, run as they are printed."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import Gateway, need_program
from tests.doubles.judge import sure_of_everything
from tests.servers import free_port, running, wait_until
from tests.test_cli import DEMUR

ROOT = Path(__file__).parents[1]
# As after `. .venv/bin/activate`.
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def aimed_at(gateway, code):
    return code.replace("http://127.0.0.1:8080", str(gateway.base_url).rstrip("/"))


def run(gateway, command):
    need_program("curl")
    environment = os.environ | {"PATH": PATH}
    ran = subprocess.run(["sh", "-c", aimed_at(gateway, command)], env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def test_the_readmes_first_example_names_the_wrong_sentence_and_its_passage(serve):
    gateway = serve(None)
    decision = json.loads(run(gateway, blocks("README.md", "sh")[1]))
    printed = json.loads(blocks("README.md", "json")[0])
    assert decision["abstain"]
    assert decision["explanation"] == printed["explanation"]
    assert printed["parts"][1].items() <= decision["parts"][1].items()
    assert gateway.claim()["id"] == decision["id"]


@pytest.mark.parametrize("days", [30, 90])
def test_the_readmes_second_example_needs_only_the_url(serve, chat, monkeypatch, days):
    monkeypatch.setenv("OPENAI_API_KEY", "a-key")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{chat.url}/v1")
    judge = sure_of_everything("You have 30 days to return an item.")
    chat.reply = lambda body: f"You have {days} days to return an item." if len(body["messages"]) == 2 else judge(body)
    exec(aimed_at(serve(None), blocks("README.md", "python")[0]), names := {})
    decision = names["reply"].demur
    (part,) = decision["parts"]
    assert decision["abstain"] == (days == 90)
    assert [part["text"][each["start"] : each["end"]] for each in part.get("marks", ())] == ["90"] * (days == 90)
    assert part["evidence"][0]["message"] == 0


@pytest.fixture
def shop():
    """The command itself, as it is what runs the worker's jobs beside the gateway."""
    Path("demur.toml").write_text(blocks("docs/tutorial.md", "toml")[0])
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [*DEMUR, "serve", "--config", "demur.toml", "--port", port]
    with running(command, f"{url}/healthz"), Gateway(base_url=url) as gateway:
        yield gateway


def test_the_tutorial_ends_with_a_guarantee(shop):
    _make_run, wrong_answer, status, day, right_answer = blocks("docs/tutorial.md", "sh")
    first = json.loads(run(shop, wrong_answer))
    assert first["abstain"]
    assert first["no_guarantee"] == "too_few_labels"
    shop.label(shop.claim(), correct=False)
    assert "150" in run(shop, status)

    Path("day.py").write_text(aimed_at(shop, blocks("docs/tutorial.md", "python")[0]))
    run(shop, day)
    wait_until(lambda: json.loads(run(shop, right_answer))["guarantee"], seconds=60)
    last = json.loads(run(shop, right_answer))
    assert not last["abstain"]
    assert last["guarantee"]["max_error"] == 0.1

"""A policy file outlives new fields, but not an edit, or a move of its models."""

import json
from pathlib import Path

import pytest

from demur.core.errors import InputError
from demur.guarantee.granting import promise_of
from demur.policies.document import GuaranteeSection, PolicyFile
from tests.recordings import make_records, read_lines, write_lines

RELEASED = (Path(__file__).with_name("stored") / "0.1" / "policy.json").read_text()


class LaterGuaranteeSection(GuaranteeSection):
    audited_by: str = "anyone"


class LaterPolicyFile(PolicyFile):
    guarantee: LaterGuaranteeSection | None
    comment: str = ""


def test_a_later_demur_with_more_fields_keeps_the_guarantee():
    assert promise_of(LaterPolicyFile.loads(RELEASED, "policy.json").build()).policy == json.loads(RELEASED)["id"]


@pytest.mark.parametrize("edit", [{"threshold": 0.01}, {"stamp": None}, {"comment": "a later field, set by hand"}])
def test_an_edited_file_is_refused(edit):
    edited = json.loads(RELEASED) | edit
    assert edited != json.loads(RELEASED)
    with pytest.raises(InputError, match="edited"):
        LaterPolicyFile.loads(json.dumps(edited), "policy.json")


@pytest.fixture
def certified(demur, configure, tmp_path):
    """A configuration whose policy has the stamp of the servers in use."""
    questions = write_lines(tmp_path / "questions.jsonl", [{"question": "Which?", "choices": list("wxyz")}])
    demur("collect", questions, "--model", "main", "--out", "one.jsonl", "--config", configure())
    stamp = read_lines(tmp_path / "one.jsonl")[0]["stamp"]
    lettered = {"choices": dict(zip("ABCD", "wxyz", strict=True)), "samples": [], "stamp": stamp}
    records = write_lines(tmp_path / "records.jsonl", [each | lettered for each in make_records(1500)])
    demur("fit", records, "--model", "main", "--surrogate", "llama", "--max-error", 0.1, "--out", "policy.json")
    return configure('policy = "policy.json"')


@pytest.mark.parametrize("moved", ["provider", "base_url", "surrogate"])
def test_a_guarantee_does_not_follow_a_name_to_another_server(certified, serve, chat, vllm, caplog, moved):
    assert serve(certified).score()["guarantee"]
    old, new = {
        "provider": ('"openai"', '"anthropic"'),
        "base_url": (f"{chat.url}/v1", f"{chat.url}/other/v1"),
        "surrogate": (vllm.url, chat.url),
    }[moved]
    certified.write_text(certified.read_text().replace(old, new))
    gateway = serve(certified)
    decision = gateway.score()
    assert decision["policy"].startswith("default-")
    assert decision["guarantee"] is None
    assert gateway.call("/models")["models"][0]["guarantee"] is None
    (policy,) = gateway.call("/policies")["policies"]
    assert policy["state"] == "retired"
    assert "server was" in policy["retired_because"]
    assert policy["retired_because"] in caplog.text


def test_an_operator_can_say_that_a_server_has_only_moved(certified, serve, chat):
    server_id = json.loads(certified.with_name("policy.json").read_text())["stamp"]["server"]
    moved = certified.read_text().replace(f"{chat.url}/v1", f"{chat.url}/other/v1")
    certified.write_text(f'{moved}\nserver_id = "{server_id}"')
    assert serve(certified).score()["guarantee"]

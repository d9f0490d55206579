"""A fixed set of traffic, and the files that a release writes for it. `tests/test_release.py` holds Demur to them.

To pin a release, check it out and run `python -m tests.release FOLDER`. Only public interfaces are used.
"""

import hashlib
import json
import os
import random
import re
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import chdir, closing, contextmanager
from pathlib import Path

from demur import Decision, Problem, StoredDecision
from tests.conftest import GASES, Gateway
from tests.doubles.chat import ChatDouble
from tests.doubles.vllm import SMALL_MODEL, VllmDouble
from tests.recordings import make_records, read_lines, write_lines
from tests.servers import free_port, running, serving

MODELS = {
    "main": 'destinations = ["hook"]',
    "second": 'prompt = "percent"',
    "audited": 'audit_share = 1\nopinions = ["second"]\nopinions_below = 0.6\ndestinations = ["hook"]',
    "sampled": 'method = "sc_mixture"\nsamples = 2\nreading = "top"',
    "advised": 'opinions = ["second"]\ninstructions = "Think as a botanist."\nfallback_threshold = 0.7',
    "templated": "template = 'Q: {question}'\nfollow_up_template = '{context} {question} Proposed: {answer}'",
    "certified": 'policy = "policy.json"',
    "certified-with-opinion": 'policy = "policy-with-opinion.json"',
}
CLASSES = [f"class {number}" for number in range(30)]
QUESTIONS = [
    {**GASES, "answer": "C"},
    {**GASES, "answer": "Oxygen", "context": "  Leaves take in carbon dioxide.\nAnswer: (A)\n"},
    {"question": "Which gas?\nA. Neon\nB. Argon\nC. Neon", "answer": "a", "metadata": {"ticket": [7, "é"]}},
    {"question": "Which class? 🌱", "choices": CLASSES, "answer": "class 7"},
    {"question": "Capital of Australia?", "answer": "Canberra", "threshold": 0.5},
    {"question": "How long is the wait?", "context": "Refunds take 30 days.", "answer": "30 days. Ask again then."},
    {**GASES, "question": "Outage?", "answer": "C"},
]
TABLES = ("decisions", "reviews", "verdicts", "deliveries", "idempotency_keys")
RETRIED = {"json": {**QUESTIONS[0], "model": "main"}, "headers": {"Idempotency-Key": "order-7"}}


def requests():
    """Each question to each model: with its answer, with a confidence too, and for the model to answer."""
    for question in QUESTIONS:
        unanswered = {name: value for name, value in question.items() if name != "answer"}
        yield question
        yield question | {"stated_confidence": 0.95}
        for model in MODELS:
            for form in (question, question | {"stated_confidence": 0.95}, unanswered):
                yield form | {"model": model}


def script(chat, vllm):
    """Replies depend on every byte of the prompt, so a prompt that changes shows as another decision."""

    def reply(body):
        prompt = body["messages"][0]["content"]
        percent = random.Random(json.dumps(body, sort_keys=True)).randrange(55, 100)
        confidence = f"Confidence: {percent}%" if body["model"] == "second" else f"Confidence: {percent / 100}"
        if "Which of these holds?" in prompt:
            return f"Answer: (A)\n{confidence}"
        if "Proposed" in prompt:
            return "Answer: (C)\nConfidence: 0.9" if "(A) Oxygen" in prompt.splitlines()[-1] else confidence
        answer = "class 7" if "class 7" in prompt else "(C)" if re.search(r"\(C\) [CN]", prompt) else "Canberra"
        return f"Answer: {answer}\n{confidence}"

    def letters(prompt):
        favourite = random.Random(prompt).uniform(0.3, 0.8)
        first, third = (favourite, 0.1) if "Proposed" in prompt else (0.1, favourite)
        return {} if "Outage?" in prompt else {"A": first, "B": 0.08, "C": third, "D": 0.02}

    chat.reply, vllm.letters = reply, letters


def configure(folder, chat, vllm, models=MODELS):
    tables = [
        f'[surrogates.llama]\nkind = "vllm"\nurl = "{vllm.url}"\nmodel = "{SMALL_MODEL}"',
        '[destinations.hook]\nkind = "webhook"\nurl = "http://127.0.0.1:9"\nsecret_env = "HOOK_SECRET"',
    ]
    for name, settings in models.items():
        model = "second" if name == "second" else "some-model"
        tables.append(
            f'[models.{name}]\nprovider = "openai"\nmodel = "{model}"\nbase_url = "{chat.url}/v1"\n{settings}'
        )
    path = folder / "demur.toml"
    path.write_text("\n".join(tables))
    return path


def prompts_sent(chat, vllm):
    texts = {json.dumps(body, sort_keys=True) for _, body in chat.requests} | set(map(json.dumps, vllm.prompts_read))
    return sorted(hashlib.sha256(text.encode()).hexdigest()[:8] for text in texts)


def questions_to_collect():
    return [{name: each[name] for name in each.keys() - {"metadata", "threshold"}} for each in QUESTIONS]


def demur(*arguments):
    subprocess.run([sys.executable, "-m", "demur", *map(str, arguments)], check=True)


@contextmanager
def service(**variables):
    port = free_port()
    command, url = [sys.executable, "-m", "demur", "serve", "--port", port], f"http://127.0.0.1:{port}"
    options = {"env": os.environ | variables, "stderr": subprocess.DEVNULL}
    with running(command, f"{url}/healthz", **options), Gateway(base_url=url, timeout=60) as gateway:
        yield gateway


def write_records_and_policies(out):
    write_lines(Path("questions.jsonl"), questions_to_collect())
    signals = ["--opinion", "second", "--samples", 2, "--concurrency", 1]
    demur("collect", "questions.jsonl", "--model", "main", *signals, "--out", "collected.jsonl")
    collected = read_lines(Path("collected.jsonl"))
    write_lines(out / "collected.jsonl", collected)
    stamp = collected[0]["stamp"]
    write_lines(Path("made.jsonl"), [each | {"samples": [], "stamp": stamp} for each in make_records(1500)])
    opinion = ["--opinion", "second", "--opinion-share", 0.5]
    for name, options in (("policy.json", []), ("policy-with-opinion.json", opinion)):
        certify = ["--surrogate", "llama", "--max-error", 0.15, *options]
        demur("fit", "made.jsonl", "--model", "main", *certify, "--out", name)
        (out / name).write_bytes(Path(name).read_bytes())


def write_decisions(out, chat, vllm):
    chat.requests, vllm.prompts_read = [], []
    with service(DEMUR_DATABASE_URL="sqlite:///decisions.db") as gateway:
        replies = [gateway.post("/score", json=request).json() for request in requests()]
        write_lines(out / "decisions.jsonl", [{**each, "id": None} for each in replies])
    (out / "prompts.txt").write_text("\n".join(prompts_sent(chat, vllm)) + "\n")


def fill_ledger(gateway, vllm):
    """Every state that a decision can be in: waiting, labelled, overruled, skipped, scored again and erased."""
    plain = [gateway.call("/score", each | {"model": "main", "threshold": 1}) for each in QUESTIONS]
    audits = [gateway.call("/score", each | {"model": "audited"}) for each in QUESTIONS]
    gateway.label(plain[0], gold="B")
    gateway.label(plain[0], correct=True, overrule=True, reviewer="night shift")
    gateway.label(plain[4], correct=False, correction="Canberra, ACT")
    for audit in audits[:3]:
        gateway.label(audit, correct=True, overrule=True)
    gateway.delete(f"/decisions/{audits[3]['id']}")
    item = gateway.claim(model="audited")
    gateway.call(f"/reviews/{item['id']}/skip", {"lease": item["lease"]}, 204)
    scripted, vllm.letters = vllm.letters, {"A": 0.1, "C": 0.8}
    gateway.call("/reviews/rescore", {})
    vllm.letters = scripted
    outage = gateway.call("/score", QUESTIONS[-1] | {"model": "main", "context": "Another."})
    return [each["id"] for each in (*plain, *audits, outage)]


def write_ledger(vllm):
    with service(DEMUR_LEDGER__STORE_TEXT="false") as gateway:  # first, as it would drop the others' text
        bare = [gateway.call("/score", each | {"model": "audited"}) for each in QUESTIONS[2:5]]
        gateway.label(bare[0], gold="C", overrule=True)
    with service() as gateway:
        ids = [*fill_ledger(gateway, vllm), gateway.post("/score", **RETRIED).json()["id"]]
    return [each["id"] for each in bare] + ids


def dump_ledger(out, ids):
    with service() as gateway:
        replies = [gateway.get(f"/decisions/{each}") for each in ids]
        write_lines(out / "looked-up.jsonl", [each.json() for each in replies if each.is_success])
    demur("export", "--out", out / "exported.jsonl")
    with closing(sqlite3.connect("demur.db")) as connection:
        connection.row_factory = sqlite3.Row
        rows = [(table, dict(row)) for table in TABLES for row in connection.execute(f"SELECT * FROM {table}")]
    write_lines(out / "ledger.jsonl", rows)


def main(out):
    out.mkdir(exist_ok=True)
    shapes = {each.__name__: each.model_json_schema() for each in (Decision, StoredDecision, Problem)}
    write_lines(out / "client-schemas.json", [shapes])
    chat, vllm = ChatDouble(), VllmDouble()
    script(chat, vllm)
    with tempfile.TemporaryDirectory() as folder, chdir(folder), serving(chat) as chat.url, serving(vllm) as vllm.url:
        unfitted = {name: settings for name, settings in MODELS.items() if "policy" not in settings}
        os.environ["DEMUR_CONFIG"] = str(configure(Path(folder), chat, vllm, unfitted))
        write_records_and_policies(out)
        configure(Path(folder), chat, vllm)
        write_decisions(out, chat, vllm)
        dump_ledger(out, write_ledger(vllm))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

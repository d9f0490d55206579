"""A fixed set of traffic, and the files that a release stores for it. `tests/test_release.py` opens them again.

To pin a release, check it out and run `python -m tests.release FOLDER`. Only public interfaces are used.
"""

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

from tests.conftest import GASES, Gateway
from tests.doubles.chat import ChatDouble, asks_a_judge, verdict
from tests.doubles.vllm import SMALL_MODEL, VllmDouble
from tests.recordings import make_records, read_lines, write_lines
from tests.servers import free_port, running, serving, wait_until

MODELS = {
    "main": 'destinations = ["hook"]',
    "second": 'prompt = "percent"',
    "structured": 'prompt = "json"',
    "audited": 'audit_share = 1\nopinions = ["second"]\nopinions_below = 0.6\ndestinations = ["hook"]',
    "sampled": 'method = "sc_mixture"\nsamples = 2\nsignals = ["judgement"]',
    "shop": "audit_share = 1\nguarantee = {max_error = 0.2}",
}
FITTED = {
    "certified": 'policy = "policy.json"',
    "certified-with-opinion": 'policy = "policy-with-opinion.json"',
    "certified-on-json": 'policy = "policy-on-json.json"\nprompt = "json"',
    "uncertified": 'policy = "policy-uncertified.json"',
    "certified-on-passages": 'policy = "policy-on-passages.json"',
}
CLASSES = [f"class {number}" for number in range(30)]
WAIT = {"question": "How long is the wait?", "answer": "Refunds take 30 days. Ask again then."}
QUESTIONS = [
    {**GASES, "answer": "C"},
    {**GASES, "answer": "Oxygen", "context": "  Leaves take in carbon dioxide.\nAnswer: (A)\n"},
    {"question": "Which gas?\nA. Neon\nB. Argon\nC. Neon", "answer": "a", "metadata": {"ticket": [7, "é"]}},
    {"question": "Which class? 🌱", "choices": CLASSES, "answer": "class 7"},
    {"question": "Capital of Australia?", "answer": "Canberra", "threshold": 0.5},
    {**WAIT, "context": "Refunds take 30 days."},
    {**WAIT, "context": [{"id": "faq-3", "text": "Refunds take 14 days."}, "We ship daily."]},
    {
        "messages": [
            {"role": "user", "content": "What does order 7 cost?"},
            {"role": "tool", "content": '{"order": 7, "price": 45}'},
        ],
        "answer": {"order": 7, "price": 54},
    },
    {**GASES, "question": "Outage?", "answer": "C"},
]
EXAMS = [{**GASES, "question": f"Which gas do plants take in? ({n})", "answer": "ACBC"[n % 4]} for n in range(8)]
RETRIED = {"json": {**QUESTIONS[0], "model": "main"}, "headers": {"Idempotency-Key": "order-7"}}


def order(number):
    """Every fourth answer is wrong."""
    days = 2 + number % 7
    return {
        "question": f"When will order {number} arrive?",
        "context": [f"Order {number} will arrive in {days} days."],
        "answer": f"Order {number} will arrive in {days if number % 4 else days + 5} days.",
        "stated_confidence": 0.9,
    }


def script(chat, vllm):
    """Replies depend on every byte of the prompt, so a prompt that changes shows as another decision."""

    def reply(body):
        prompt = body["messages"][-1]["content"]
        percent = random.Random(json.dumps(body, sort_keys=True)).randrange(55, 100)
        confidence = f"Confidence: {percent}%" if body["model"] == "second" else f"Confidence: {percent / 100}"
        if "Which of these holds?" in prompt:
            return f"Answer: (A)\n{confidence}"
        if asks_a_judge(body):
            return verdict(percent / 100, 0.95, 0.6)
        if "Proposed" in prompt:
            return "Answer: (C)\nConfidence: 0.9" if "(A) Oxygen" in prompt.splitlines()[-1] else confidence
        answer = "class 7" if "class 7" in prompt else "(C)" if re.search(r"\(C\) [CN]", prompt) else "Canberra"
        return f"Answer: {answer}\n{confidence}"

    def letters(prompt):
        favourite = random.Random(prompt).uniform(0.3, 0.8)
        first, third = (favourite, 0.1) if "Proposed" in prompt else (0.1, favourite)
        return {} if "Outage?" in prompt else {"A": first, "B": 0.08, "C": third, "D": 0.02}

    chat.reply, vllm.letters = reply, letters


def configure(folder, chat, vllm, models, checker='[checkers.nli]\nkind = "embedded"'):
    tables = [
        f'[surrogates.llama]\nkind = "vllm"\nurl = "{vllm.url}"\nmodel = "{SMALL_MODEL}"\nserver_id = "vllm"',
        '[destinations.hook]\nkind = "webhook"\nurl = "http://127.0.0.1:9"\nsecret_env = "HOOK_SECRET"',
        checker,
    ]
    for name, settings in models.items():
        model = "second" if name == "second" else "some-model"
        server = f'base_url = "{chat.url}/v1"\nserver_id = "chat"'
        tables.append(f'[models.{name}]\nprovider = "openai"\nmodel = "{model}"\n{server}\n{settings}')
    path = folder / "demur.toml"
    path.write_text("\n".join(tables))
    return path


def questions_to_collect():
    return [{name: each[name] for name in each.keys() - {"metadata", "threshold"}} for each in QUESTIONS]


def demur(*arguments):
    subprocess.run([sys.executable, "-m", "demur", *map(str, arguments)], check=True)


@contextmanager
def service(**variables):
    port = free_port()
    command, url = [sys.executable, "-m", "demur", "serve", "--port", port], f"http://127.0.0.1:{port}"
    options = {"env": os.environ | variables, "stderr": subprocess.DEVNULL}
    with running(command, f"{url}/healthz", **options), Gateway(base_url=url, timeout=600) as gateway:
        yield gateway


def collect(model):
    write_lines(Path("questions.jsonl"), questions_to_collect())
    signals = ["--opinion", "second", "--samples", 2, "--concurrency", 1]
    demur("collect", "questions.jsonl", "--model", model, *signals, "--out", f"{model}.jsonl")
    return read_lines(Path(f"{model}.jsonl"))


def write_policies_on_options(out):
    collected = collect("main")
    write_lines(out / "collected.jsonl", collected)
    certify = ["--max-error", 0.15]
    for name, like, options in (
        ("policy.json", collected[0], certify),
        ("policy-with-opinion.json", collected[0], [*certify, "--opinion", "second", "--opinion-share", 0.5]),
        ("policy-uncertified.json", collected[0], ["--coverage", 0.5]),
        ("policy-on-json.json", collect("structured")[0], certify),
    ):
        made = [each | {"samples": [], "stamp": like["stamp"]} for each in make_records(1500)]
        records = write_lines(Path("made.jsonl"), made)
        demur("fit", records, "--model", "main", "--surrogate", "llama", *options, "--out", name)


def earn_a_guarantee(gateway):
    audits = [gateway.call("/score", order(number) | {"model": "shop"}) for number in range(150)]
    for number, audit in enumerate(audits):
        gateway.label(audit, correct=number % 4 != 0, overrule=True)
    wait_until(lambda: gateway.call("/policies?state=live")["policies"])
    promised = gateway.call("/score", order(1001) | {"model": "shop"})
    assert promised["guarantee"]
    return [each["id"] for each in (*audits[:4], promised)]


def fill_ledger(gateway, vllm):
    """Every state that a decision can be in: waiting, labelled, overruled, skipped, scored again and erased."""
    plain = [gateway.call("/score", each | {"model": "main", "threshold": 1}) for each in QUESTIONS]
    audits = [gateway.call("/score", each | {"model": "audited"}) for each in QUESTIONS]
    sampled = [gateway.call("/score", each | {"model": "sampled"}) for each in (QUESTIONS[0], QUESTIONS[4])]
    gateway.label(plain[0], gold="B")
    gateway.label(plain[0], correct=True, overrule=True, reviewer="night shift")
    gateway.label(plain[4], correct=False, correction="Canberra, ACT")
    gateway.label(plain[6], correct=False, wrong_parts=[0], comment="It is 14.")
    for decision in (*audits[:3], *sampled):
        gateway.label(decision, correct=True, overrule=True)
    gateway.delete(f"/decisions/{audits[3]['id']}")
    item = gateway.claim(model="audited")
    gateway.call(f"/reviews/{item['id']}/skip", {"lease": item["lease"]}, 204)
    scripted, vllm.letters = vllm.letters, {"A": 0.1, "C": 0.8}
    gateway.call("/reviews/rescore", {})
    vllm.letters = scripted
    outage = gateway.call("/score", QUESTIONS[-1] | {"model": "main", "question": "Another Outage?"})
    return [each["id"] for each in (*plain, *audits, *sampled, outage)]


def write_ledger(out, vllm):
    with service(DEMUR_LEDGER__STORE_TEXT="false") as gateway:  # first, as it would drop the others' text
        bare = [gateway.call("/score", each | {"model": "audited"}) for each in QUESTIONS[2:8]]
        gateway.label(bare[0], gold="C", overrule=True)
    with service() as gateway:
        ids = [each["id"] for each in bare] + earn_a_guarantee(gateway) + fill_ledger(gateway, vllm)
        ids.append(gateway.post("/score", **RETRIED).json()["id"])
        replies = [gateway.get(f"/decisions/{each}") for each in ids]
        write_lines(out / "looked-up.jsonl", [each.json() for each in replies if each.is_success])
        write_lines(out / "policies.jsonl", gateway.call("/policies")["policies"])
    demur("export", "--out", out / "exported.jsonl")
    demur("fit", out / "exported.jsonl", "--model", "shop", "--max-error", 0.2, "--out", "policy-on-passages.json")
    with closing(sqlite3.connect("demur.db")) as connection:
        connection.row_factory = sqlite3.Row
        names = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY rowid").fetchall()
        tables = [name for (name,) in names if name not in ("alembic_version", "sqlite_sequence")]
        rows = [(table, dict(row)) for table in tables for row in connection.execute(f"SELECT * FROM {table}")]
    write_lines(out / "ledger.jsonl", rows)


def write_decisions(out):
    """What the policy files that were fitted on options make of some more options."""
    requests = [exam | {"model": model} for model in list(FITTED)[:-1] for exam in EXAMS]
    with service(DEMUR_DATABASE_URL="sqlite:///decisions.db") as gateway:
        write_lines(out / "decisions.jsonl", [(each, gateway.call("/score", each)) for each in requests])


def main(out):
    out.mkdir(exist_ok=True)
    chat, vllm = ChatDouble(), VllmDouble()
    script(chat, vllm)
    with tempfile.TemporaryDirectory() as folder, chdir(folder), serving(chat) as chat.url, serving(vllm) as vllm.url:
        os.environ["DEMUR_CONFIG"] = str(configure(Path(folder), chat, vllm, MODELS))
        write_policies_on_options(out)
        write_ledger(out, vllm)
        configure(Path(folder), chat, vllm, MODELS | FITTED)
        write_decisions(out)
        for policy in Path().glob("policy*.json"):
            (out / policy.name).write_bytes(policy.read_bytes())


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

"""What release 0.1 stored still opens, and what it decided is still decided. Its files are in stored/0.1."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import alembic.command
import alembic.config
import jsonschema
import pytest
import sqlalchemy as sa

import demur.ledger
from demur.config import load_config
from demur.ledger import deliveries, events
from demur.ledger.database import Database
from tests import release
from tests.recordings import read_lines, write_lines

STORED = Path(__file__).with_name("stored") / "0.1"
CLIENT_SCHEMAS = json.loads((STORED / "client-schemas.json").read_text())


def as_released(now, then):
    """`now` without the fields that have been added since `then`, and without a platform's own rounding."""
    if isinstance(now, dict) and isinstance(then, dict) and then:
        return {name: as_released(now[name], then[name]) for name in then if name in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_released, now, then))
    if isinstance(now, float) and now == pytest.approx(then, rel=1e-12):
        return then
    return now


@pytest.fixture
def config(tmp_path, chat, vllm, monkeypatch):
    monkeypatch.setenv("DEMUR_LEDGER__RETENTION_DAYS", "100000")
    release.script(chat, vllm)
    for policy in STORED.glob("policy*.json"):
        shutil.copy(policy, tmp_path)
    return release.configure(tmp_path, chat, vllm)


@pytest.fixture
def _released_ledger(database):
    """The first migration's tables, with the release's rows in them."""
    engine = sa.create_engine(database.replace("postgresql:", "postgresql+psycopg:"))
    with engine.begin() as connection:
        settings = alembic.config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(Path(demur.ledger.__file__).with_name("migrations")))
        alembic.command.upgrade(settings, "1")
        tables = sa.MetaData()
        tables.reflect(connection)
        for name, row in read_lines(STORED / "ledger.jsonl"):
            documents = {
                key: json.loads(row[key]) if row[key] else sa.null() for key in row.keys() & {"numbers", "text"}
            }
            connection.execute(sa.insert(tables.tables[name]).values(row | documents))
        if engine.name == "postgresql":
            connection.exec_driver_sql("SELECT setval('decisions_seq_seq', (SELECT max(seq) FROM decisions))")
    engine.dispose()


@pytest.mark.usefixtures("database")
def test_the_same_requests_give_the_same_prompts_and_decisions(config, serve, chat, vllm):
    gateway = serve(config)
    for request, then in zip(release.requests(), read_lines(STORED / "decisions.jsonl"), strict=True):
        response = gateway.post("/score", json=request)
        jsonschema.validate(response.json(), CLIENT_SCHEMAS["Decision" if response.is_success else "Problem"])
        assert as_released(response.json() | {"id": None}, then) == then, request
    assert release.prompts_sent(chat, vllm) == (STORED / "prompts.txt").read_text().split()


def test_the_same_questions_give_the_same_records_ids_and_stamps(config, demur, tmp_path):
    questions = write_lines(tmp_path / "questions.jsonl", release.questions_to_collect())
    options = ["--model", "main", "--opinion", "second", "--samples", 2, "--concurrency", 1, "--config", config]
    demur("collect", questions, *options, "--out", "new.jsonl")
    for now, then in zip(read_lines(tmp_path / "new.jsonl"), read_lines(STORED / "collected.jsonl"), strict=True):
        if then.get("context"):  # the release let a guarantee that was certified without one cover it
            then["stamp"]["form"] += ", context"
        assert as_released(now, then) == then


def test_its_records_are_resumed_with_nothing_asked_again(config, demur, chat, tmp_path):
    questions = write_lines(tmp_path / "questions.jsonl", release.questions_to_collect())
    shutil.copy(STORED / "collected.jsonl", "old.jsonl")
    demur("collect", questions, "--model", "main", "--opinion", "second", "--out", "old.jsonl", "--config", config)
    assert chat.requests == []
    for now, then in zip(read_lines(tmp_path / "old.jsonl"), read_lines(STORED / "collected.jsonl"), strict=True):
        assert as_released(now, then) == then


@pytest.mark.usefixtures("_released_ledger")
def test_its_ledger_opens_whole(config, serve, demur, tmp_path):
    gateway = serve(config)
    for then in read_lines(STORED / "looked-up.jsonl"):
        now = gateway.call(f"/decisions/{then['id']}")
        jsonschema.validate(now, CLIENT_SCHEMAS["StoredDecision"])
        assert as_released(now, then) == then
    demur("export", "--out", "new.jsonl", "--config", config)
    for now, then in zip(read_lines(tmp_path / "new.jsonl"), read_lines(STORED / "exported.jsonl"), strict=True):
        with_content = {name: value for name, value in then.items() if value not in ([], {})}
        assert as_released(now, with_content) == with_content


@pytest.mark.usefixtures("_released_ledger")
def test_work_on_its_ledger_carries_on(config, serve, vllm):
    gateway, stored = serve(config), read_lines(STORED / "looked-up.jsonl")
    assert gateway.post("/score", **release.RETRIED).json()["id"] == stored[-1]["id"]

    vllm.letters = {"A": 0.1, "C": 0.8}
    assert gateway.call("/reviews/rescore", {})["remaining"] == 0

    waiting = {each["id"] for each in stored if each["review"] and each["review"]["state"] == "pending"}
    labelled = {gateway.label(item, correct=False)["id"] for item in iter(gateway.claim, None)}
    assert len(labelled) > 5
    assert labelled <= waiting


@pytest.mark.usefixtures("_released_ledger")
def test_its_pending_deliveries_still_become_events(config):
    pending = [row for table, row in read_lines(STORED / "ledger.jsonl") if table == "deliveries"]
    with closing(Database(load_config(config))) as ledger:
        taken = ledger.write(deliveries.take, "hook", 100, lease_s=1)
        loaded = ledger.read(events.read, taken, with_text=False)
    assert len(loaded) == len(pending)
    assert {event.type for event in loaded.values()} == {"deferred", "labelled", "rescored"}
    assert "Canberra" not in str(loaded)

"""What earlier releases stored still opens, whole. Their files are in stored/."""

import json
import re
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
from demur.guarantee.keeper import Keeper
from demur.ledger import deliveries, events, looks, policies
from demur.ledger.database import Database
from demur.offline.files.records import read_records
from tests import release
from tests.conftest import GASES
from tests.recordings import read_lines, write_lines
from tests.servers import wait_until

STORED = Path(__file__).with_name("stored")
LEDGER_VERSIONS = {"0.1": "1", "731d606": "2"}
LAST = STORED / "731d606"
CLIENT_SCHEMAS = json.loads((STORED / "0.1" / "client-schemas.json").read_text())


def as_released(now, then):
    """`now` without the fields that have been added since `then`, and without a platform's own rounding."""
    if isinstance(now, dict) and isinstance(then, dict) and then:
        return {name: as_released(now[name], then[name]) for name in then if name in now}
    if isinstance(now, dict) and isinstance(then, float):  # a part was its confidence alone
        return as_released(now["confidence"], then)
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_released, now, then))
    if isinstance(now, float) and now == pytest.approx(then, rel=1e-12):
        return then
    return now


def with_content(fields):
    return {name: value for name, value in fields.items() if value not in ([], {})}


@pytest.fixture
def config(tmp_path, chat, vllm, checker, monkeypatch):
    monkeypatch.setenv("DEMUR_LEDGER__RETENTION_DAYS", "100000")
    release.script(chat, vllm)
    for policy in LAST.glob("policy*.json"):
        shutil.copy(policy, tmp_path)
    return release.configure(tmp_path, chat, vllm, release.MODELS | release.FITTED, checker)


def restore_ledger(database, name):
    """The tables as that release had them, with its rows in them."""
    engine = sa.create_engine(database.replace("postgresql:", "postgresql+psycopg:"))
    with engine.begin() as connection:
        settings = alembic.config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(Path(demur.ledger.__file__).with_name("migrations")))
        alembic.command.upgrade(settings, LEDGER_VERSIONS[name])
        tables = sa.MetaData()
        tables.reflect(connection)
        for table, row in read_lines(STORED / name / "ledger.jsonl"):
            in_json = [each.name for each in tables.tables[table].c if isinstance(each.type, sa.JSON)]
            documents = {key: json.loads(row[key]) if row[key] else sa.null() for key in in_json}
            connection.execute(sa.insert(tables.tables[table]).values(row | documents))
        for table, column in (("decisions", "seq"), ("policies", "number"), ("policy_changes", "number")):
            if engine.name == "postgresql" and table in tables.tables:
                connection.exec_driver_sql(
                    f"SELECT setval('{table}_{column}_seq', (SELECT max({column}) FROM {table}))"
                )
    engine.dispose()


@pytest.fixture(params=LEDGER_VERSIONS)
def released(request, database):
    restore_ledger(database, request.param)
    return STORED / request.param


def test_a_ledger_opens_whole(released, config, serve, demur, tmp_path):
    gateway = serve(config)
    for then in read_lines(released / "looked-up.jsonl"):
        now = gateway.call(f"/decisions/{then['id']}")
        jsonschema.validate(now, CLIENT_SCHEMAS["StoredDecision"])
        assert as_released(now, with_content(then)) == with_content(then)

    demur("export", "--out", "new.jsonl", "--config", config)
    for now, then in zip(read_lines(tmp_path / "new.jsonl"), read_lines(released / "exported.jsonl"), strict=True):
        if isinstance(now.get("context"), str) and then["context"] == [now["context"]]:
            then["context"] = now["context"]
        assert as_released(now, with_content(then)) == with_content(then)


def test_work_on_a_ledger_carries_on(released, config, serve, vllm):
    gateway, stored = serve(config), read_lines(released / "looked-up.jsonl")
    assert gateway.post("/score", **release.RETRIED).json()["id"] == stored[-1]["id"]

    vllm.letters = {"A": 0.1, "C": 0.8}
    assert gateway.call("/reviews/rescore", {})["remaining"] == 0

    waiting = {each["id"] for each in stored if each["review"] and each["review"]["state"] == "pending"}
    labelled = {gateway.label(item, correct=False)["id"] for item in iter(gateway.claim, None)}
    assert len(labelled) > 5
    assert labelled <= waiting


def test_pending_deliveries_still_become_events(released, config):
    pending = [row for table, row in read_lines(released / "ledger.jsonl") if table == "deliveries"]
    with closing(Database(load_config(config))) as ledger:
        taken = ledger.write(deliveries.take, "hook", 100, lease_s=1)
        loaded = ledger.read(events.read, taken, None, with_text=False)
    assert len(loaded) == len(pending)
    assert {event.type for event in loaded.values()} == {"deferred", "labelled", "rescored"}
    assert "Canberra" not in str(loaded)


@pytest.mark.parametrize("name", LEDGER_VERSIONS)
@pytest.mark.parametrize("file", ["collected.jsonl", "exported.jsonl"])
def test_records_keep_their_signals_and_labels(name, file):
    rows, records = read_lines(STORED / name / file), read_records(STORED / name / file, notify=print)
    for row, record in zip(rows, records, strict=True):
        signals = {*row.get("observations", ())}
        signals |= {f"{kind}:{source}" for kind in ("surrogate", "opinion") for source in row.get(f"{kind}s", ())}
        signals |= {kind for kind, key in (("linguistic", "stated_confidence"), ("samples", "samples")) if row.get(key)}
        assert set(map(str, record.evidence.observations)) == signals
        assert (record.id, record.correct) == (row["id"], row.get("correct"))


def test_policy_files_that_were_fitted_on_options_decide_as_before(config, serve):
    gateway = serve(config)
    for request, then in read_lines(LAST / "decisions.jsonl"):
        del then["id"], then["explanation"]
        assert as_released(gateway.call("/score", request), then) == then, request


def test_policies_whose_signals_have_changed_are_retired_with_the_reason(database, config, serve, demur):
    restore_ledger(database, LAST.name)
    gateway, (earned,) = serve(config), read_lines(LAST / "policies.jsonl")
    file_id = json.loads((LAST / "policy-on-passages.json").read_text())["id"]
    listed = {each["model"]: each for each in gateway.call("/policies")["policies"]}
    from_the_shell = demur("policies", "list", "--config", config).out

    for model, policy_id in (("shop", earned["id"]), ("certified-on-passages", file_id)):
        policy = listed.pop(model)
        assert (policy["id"], policy["state"], policy["can_promote"]) == (policy_id, "retired", False)
        assert "Its signals have changed" in policy["retired_because"]
        assert re.search(f"{policy_id} +{model} +- +retired", from_the_shell)
        assert f"{policy_id} is retired. {policy['retired_because']}" in from_the_shell
        decision = gateway.call("/score", release.order(1002) | {"model": model})
        assert decision["policy"].startswith("default-")
        assert decision["guarantee"] is None
    assert {(each["state"], each["retired_because"]) for each in listed.values()} == {("live", None)}

    kept = {name: earned[name] for name in ("history", "look", "guarantee", "threshold", "created_at")}
    assert as_released(gateway.call(f"/policies/{earned['id']}"), kept) == kept


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_a_promise_that_was_earned_before_the_upgrade_is_regained_with_no_new_verdict(database, config, serve, chat):
    restore_ledger(database, LAST.name)
    gateway = serve(config)
    wait_until(lambda: (gateway.call("/guarantees?model=shop")["models"][0]["rescoring"] or {}).get("state") == "done")
    with closing(Database(load_config(config))) as ledger:
        Keeper(load_config(config), ledger).keep()
    assert chat.requests == []
    assert gateway.call("/guarantees?model=shop")["models"][0]["promises"][0]["state"] == "holding"
    right, wrong = (gateway.call("/score", release.order(number) | {"model": "shop"}) for number in (1001, 1004))
    assert right["guarantee"]["max_error"] == 0.2
    assert (right["abstain"], wrong["abstain"]) == (False, True)


def test_an_earlier_releases_look_knows_the_verdicts_that_it_went_by(database, config):
    restore_ledger(database, LAST.name)
    with closing(Database(load_config(config))) as ledger:
        (policy,) = ledger.read(policies.of_model, "shop")
        verdicts = ledger.read(looks.verdicts_behind, policy)
    assert (len(verdicts.right), len(verdicts.wrong)) == (112, 38)


@pytest.mark.parametrize("file", ["policy.json", "policy-with-opinion.json"])
def test_the_first_releases_policy_files_keep_their_guarantee_on_options(config, serve, tmp_path, file):
    shutil.copy(STORED / "0.1" / file, tmp_path / "policy.json")
    then = json.loads((STORED / "0.1" / file).read_text())
    decision = serve(config).call("/score", {**GASES, "answer": "C", "model": "certified"})
    assert decision["method"] == "stacked"
    assert decision["threshold"] == then["threshold"]
    assert decision["guarantee"] == {"max_error": 0.15, "probability": 0.95, "labels": 1176, "policy": then["id"]}


@pytest.mark.parametrize("name", LEDGER_VERSIONS)
def test_records_of_options_are_resumed_with_nothing_asked_again(
    config, demur, chat, vllm, monkeypatch, tmp_path, name
):
    monkeypatch.setenv("DEMUR_MODELS__MAIN__PROMPT", "numeric")
    records = [each for each in read_lines(STORED / name / "collected.jsonl") if each["choices"]]
    questions = [
        each for each in release.questions_to_collect() if "choices" in each or "\nA." in each.get("question", "")
    ]
    assert len(records) == len(questions) == 5
    asked, out = write_lines(tmp_path / "questions.jsonl", questions), write_lines(tmp_path / "old.jsonl", records)
    demur("collect", asked, "--model", "main", "--opinion", "second", "--samples", 2, "--out", out, "--config", config)
    assert chat.requests == vllm.prompts_read == []
    for now, then in zip(read_lines(out), records, strict=True):
        assert as_released(now, then) == then

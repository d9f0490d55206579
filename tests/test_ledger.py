"""Decisions, idempotency, erasure and expiry, on SQLite and PostgreSQL alike."""

import asyncio
import resource
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from demur import Client
from demur.config import load_config
from demur.core.errors import ConfigError, ConflictError
from demur.core.evidence import NOT_STORED
from demur.ledger import decisions, idempotency, schema
from demur.ledger.asynchronous import Ledger
from demur.ledger.database import Database
from tests.conftest import GASES, Gateway
from tests.servers import free_port, running, wait_until
from tests.test_cli import DEMUR

pytestmark = pytest.mark.usefixtures("database")

ONCE = {"Idempotency-Key": "order-7"}
HOOK = 'destinations = ["hook"]\n[destinations.hook]\nkind = "webhook"\nurl = "http://127.0.0.1:9"\nsecret_env = "S"'


@pytest.fixture
def ledger(database):
    with closing(Database(load_config())) as opened:
        yield opened


def rows(ledger, table):
    return ledger.read(lambda connection: connection.execute(sa.select(table)).all())


def everything(ledger):
    return str([rows(ledger, table) for table in schema.metadata.sorted_tables])


def execute(ledger, statement):
    ledger.write(lambda connection: connection.exec_driver_sql(statement))


def test_the_migrations_make_the_schema(ledger):
    assert (
        ledger.read(lambda connection: compare_metadata(MigrationContext.configure(connection), schema.metadata)) == []
    )


def test_a_ledger_from_a_later_release_is_left_alone(ledger):
    execute(ledger, "UPDATE alembic_version SET version_num = '99'")
    with pytest.raises(ConfigError, match="later Demur"):
        Database(load_config())


def test_a_decision_is_there_as_returned_for_another_gateway(start):
    decision = start().score(question="Robert'); DROP TABLE decisions; -- 🌱", metadata={"a": [1]})
    stored = start().call(f"/decisions/{decision['id']}")
    assert {name: stored[name] for name in decision} == decision
    assert (stored["question"][:8], stored["review"], stored["label"]) == ("Robert')", None, None)


def test_a_decision_its_review_and_its_deliveries_commit_together(start, ledger):
    gateway = start(HOOK)
    execute(ledger, "ALTER TABLE deliveries RENAME TO gone")
    gateway.score(503, threshold=1)
    assert rows(ledger, schema.decisions) == rows(ledger, schema.reviews) == []
    execute(ledger, "ALTER TABLE gone RENAME TO deliveries")
    gateway.score(threshold=1)
    assert [len(rows(ledger, table)) for table in (schema.decisions, schema.reviews, schema.deliveries)] == [1, 1, 1]


def test_a_retry_gets_the_first_decision(start, chat):
    one, other = start(top="cache_ttl_s = 0"), start(top="cache_ttl_s = 0")
    assert one.score(threshold=1, headers=ONCE) == other.score(threshold=1, headers=ONCE)
    assert (len(chat.requests), one.call("/reviews")["depth"]) == (1, 1)
    assert one.score(422, threshold=0.5, headers=ONCE)["errors"][0]["field"] == "Idempotency-Key"


def test_a_retry_in_flight_is_told_to_wait(gateway, chat):
    chat.hangs = True
    with ThreadPoolExecutor() as threads:
        first = threads.submit(gateway.score, headers=ONCE)
        wait_until(lambda: chat.requests)
        gateway.score(409, headers=ONCE)
        chat.hangs = False
    assert gateway.score(headers=ONCE) == first.result()


def test_a_lapsed_key_is_taken_over_and_only_one_decision_stands(gateway, chat, ledger):
    chat.hangs = True
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(gateway.score, 503, headers=ONCE)
        (first,) = wait_until(lambda: chat.requests and rows(ledger, schema.idempotency_keys))
        execute(ledger, "UPDATE idempotency_keys SET reserved_until = 0")
        retry = threads.submit(gateway.score, headers=ONCE)
        wait_until(lambda: rows(ledger, schema.idempotency_keys)[0].token != first.token)
        chat.hangs = False
    assert "took over" in slow.result()["detail"]
    assert [row.id for row in rows(ledger, schema.decisions)] == [retry.result()["id"]]


def test_a_retried_batch_scores_only_what_failed(gateway, chat):
    batch = {"items": [{**GASES, "answer": "C"}, {**GASES, "model": "main"}]}
    chat.fail(401, {})
    first, second = (gateway.call("/score/batch", batch, headers=ONCE)["results"] for _ in range(2))
    assert (first[0] == second[0], first[1]["error"]["status"], second[1]["answer"]) == (True, 503, "C")


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
@pytest.mark.parametrize("when", ["before the request", "while the model answers"])
@pytest.mark.parametrize("retry_on", [0, 1])
def test_a_retry_works_as_soon_as_the_ledger_is_back(start, chat, tmp_path, when, retry_on):
    gateways = start(top="timeout_s = 1.5"), start(top="timeout_s = 30")
    with closing(sqlite3.connect(tmp_path / "demur.db", check_same_thread=False)) as other:
        if when == "before the request":
            other.execute("BEGIN IMMEDIATE")
        else:
            chat.before_reply = lambda: other.execute("BEGIN IMMEDIATE")
        gateways[0].score(503, headers=ONCE)
        chat.before_reply = None
    assert gateways[retry_on].score(headers=ONCE)["answer"] == "C"


def test_tries_of_one_batch_at_once_end_in_one_set_of_decisions(start, ledger):
    gateways = start(), start()
    batch = {"items": [{**GASES, "question": f"Question {n}?", "answer": "C"} for n in range(60)]}

    def retry_until_decided(n):
        while (response := gateways[n % 2].post("/score/batch", json=batch, headers=ONCE)).status_code == 409:
            pass
        return [each["id"] for each in response.raise_for_status().json()["results"]]

    with ThreadPoolExecutor(8) as threads:
        first, *others = threads.map(retry_until_decided, range(8))
    assert others == [first] * 7
    assert len(rows(ledger, schema.decisions)) == 60


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_a_retry_and_the_commit_of_its_batch_never_wait_for_each_other(ledger):
    first, retry = (idempotency.Reservation("", "key", "body", 2, time.time() + 600) for _ in range(2))
    ledger.write(idempotency.reserve, [first], ())
    waiters = sa.text("SELECT count(*) FROM pg_locks WHERE NOT granted")

    def commit_the_last_item_first(connection):
        idempotency.lock_keys(connection, [first])
        connection.exec_driver_sql("UPDATE idempotency_keys SET token = token WHERE item = 1")
        retried = threads.submit(ledger.write, idempotency.reserve, [retry], ())
        wait_until(lambda: connection.scalar(waiters))
        connection.exec_driver_sql("UPDATE idempotency_keys SET token = token WHERE item = 0")
        return retried

    with ThreadPoolExecutor() as threads:
        (outcome,) = ledger.write(commit_the_last_item_first).result()
    assert isinstance(outcome, ConflictError)


async def test_keys_that_arrive_together_share_a_commit(ledger):
    commits = []
    sa.event.listen(ledger.engine, "commit", commits.append)
    wanted = [idempotency.Reservation("", f"key {n}", "body", 1, time.time() + 600) for n in range(200)]
    with closing(Ledger(ledger)) as shared:
        await asyncio.gather(*map(shared.reserve, wanted))
    assert len(commits) == 1
    assert len(rows(ledger, schema.idempotency_keys)) == 200


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux, to limit another process's files")
@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_with_the_disk_full_the_gateway_is_not_ready(configure):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [*DEMUR, "serve", "--config", configure(), "--port", port]
    with running(command, f"{url}/readyz", stderr=subprocess.DEVNULL) as process, Gateway(base_url=url) as gateway:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (400_000, resource.RLIM_INFINITY))
        wait_until(lambda: gateway.post("/score", json={**GASES, "answer": "C"}).status_code == 503)
        assert gateway.get("/readyz").status_code == 503
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
        assert gateway.get("/readyz").status_code == 200


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_erased_text_leaves_the_files_as_soon_as_a_reader_lets_it(gateway, tmp_path):
    decision = gateway.score(question="A secret?")
    with closing(sqlite3.connect(tmp_path / "demur.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM decisions").fetchall()
        assert gateway.delete(f"/decisions/{decision['id']}").status_code == 202
    assert wait_until(lambda: not any(b"A secret?" in path.read_bytes() for path in tmp_path.glob("demur.db*")), 30)


def test_erasing_leaves_nothing(start, ledger, chat, tmp_path):
    gateway = start(HOOK)
    decision = gateway.score(question="A secret?", threshold=1, headers=ONCE)
    with Client(str(gateway.base_url)) as demur:
        assert demur.label(decision["id"], gold="A") == demur.decision(decision["id"])
        demur.erase(decision["id"])
    assert [table.name for table in schema.metadata.sorted_tables if rows(ledger, table)] == ["notes"]
    assert [each.name for each in rows(ledger, schema.notes)] == ["last change"]
    assert not any(b"A secret?" in path.read_bytes() for path in tmp_path.glob("demur.db*"))
    assert gateway.delete(f"/decisions/{decision['id']}").status_code == 404
    gateway.score(question="A secret?")
    assert len(chat.requests) == 2  # not from the cache


def test_numbers_only(start, ledger, chat, vllm):
    gateway = start('method = "sc_mixture"\nthreshold = 1\n[ledger]\nstore_text = false')
    chat.reply = "Answer: secret 1\nConfidence: 0.9"
    vllm.fail(400, {"error": "cannot read 'secret'"})
    for choices in ([], [f"secret {n}" for n in range(30)], ["secret 1", "secret 2", "secret 1"]):
        decision = gateway.score(question="secret", context="secret", metadata={"secret": 1}, choices=choices)
        assert decision["answer_text"] == "secret 1"
        gateway.label(decision, correct=True, correction=None if len(choices) == 3 else "secret")
    assert gateway.label(decision, gold="C")["label"]["correct"]
    assert "secret" not in everything(ledger)


def test_with_numbers_only_a_retry_never_gets_a_stand_in_for_its_answer(start):
    gateway = start("[ledger]\nstore_text = false")
    first, again = (gateway.score(headers=ONCE, metadata={"a": 1}) for _ in range(2))
    assert again == first | {"explanation": NOT_STORED}
    for status in (200, 409):
        gateway.score(status, {"Idempotency-Key": "another"}, choices=[])


def test_what_expires_and_what_never_does(gateway, ledger):
    plain, waiting, labelled = gateway.score(), gateway.score(threshold=1), gateway.score(choices=[], answer="(C)")
    gateway.label(labelled, correct=False, correction="secret")
    ledger.write(decisions.expire, time.time() - 60, time.time() - 60)
    assert len(rows(ledger, schema.decisions)) == 3

    ledger.write(decisions.expire, time.time(), time.time())
    gateway.call(f"/decisions/{plain['id']}", expect=404)
    assert gateway.call(f"/decisions/{waiting['id']}")["question"] == GASES["question"]
    stored = gateway.call(f"/decisions/{labelled['id']}")
    assert (stored["question"], stored["label"]["correct"], stored["label"]["correction"]) == (None, False, None)


def test_the_gateway_expires_by_itself(start):
    gateway = start("[ledger]\nretention_days = 0.000001")
    path = f"/decisions/{gateway.score()['id']}"
    assert wait_until(lambda: gateway.get(path).status_code == 404)


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_stored_ledger_of_version_1_opens_whole(start, demur, tmp_path):
    with closing(sqlite3.connect(tmp_path / "demur.db")) as connection:
        connection.executescript((Path(__file__).with_name("stored") / "ledger-1.sql").read_text())
    gateway = start()
    waiting = gateway.claim()
    assert (waiting["question"], waiting["confidence"], gateway.claim()) == ("Waiting?", pytest.approx(0.82), None)
    assert "0 audits and 1 other" in demur("export", "--out", "records.jsonl").out

"""Do a claim and a look-up stay as quick with a million decisions as with a thousand?

    python -m bench.ledger [--postgres URL_OF_AN_EMPTY_DATABASE]

One decision in ten waits for review. The older half of those is already labelled.
"""

import argparse
import os
import random
import statistics
import tempfile
import time
import uuid
from collections.abc import Callable

import sqlalchemy as sa

from demur.cases.options import read_task
from demur.config import Config
from demur.core.callers import SERVICE
from demur.core.decision import Decision, Signals
from demur.core.evidence import Evidence
from demur.ledger import decisions, reviews, schema
from demur.ledger.database import Database
from demur.ledger.documents import Details, Document

SIZES = (1_000, 1_000_000)
REPEATS = 500
_CHUNK = 20_000

_SIGNALS = Signals(linguistic=0.9, surrogate=0.7, surrogates={"s": {"A": 0.3, "B": 0.7}}, opinions={}, samples=[])
_DECISION = Decision(
    id="", model="m", answer="B", answer_text="Yes", confidence=0.86, abstain=False, reason=None, threshold=0.8,
    method="mixture", alpha=0.2, signals=_SIGNALS, degraded=[], guarantee=None,
)  # fmt: skip
_ACCOUNT = Details(decision=_DECISION, task=read_task("Is it so? " * 20, ["No", "Yes"]), evidence=Evidence("B"))
_DOCUMENT = Document.new(_ACCOUNT, stamp={}, threshold=None, keep_text=True)


def grow(connection: sa.Connection, ids: list[str], size: int) -> None:
    same = {"caller": "", "audit": False, "erased": False, "expires": True, "created_at": 0}
    insert = sa.insert(schema.decisions).values(**same, **_DOCUMENT.columns())
    while len(ids) < size:
        new = [{"seq": seq, "id": uuid.uuid4().hex} for seq in range(len(ids) + 1, min(size, len(ids) + _CHUNK) + 1)]
        connection.execute(insert, new)
        queue = sa.insert(schema.reviews).values(
            state="pending", outage=False, audit=False, has_text=True, leased_until=0, created_at=0
        )
        connection.execute(queue, [{"decision": row["seq"], "item": row["id"]} for row in new[::10]])
        ids += (str(row["id"]) for row in new)
    connection.execute(sa.update(schema.reviews).where(schema.reviews.c.decision < size / 2).values(state="labelled"))


def median_ms(operation: Callable[[], object]) -> float:
    seconds = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        assert operation() is not None
        seconds.append(time.perf_counter() - started)
    return 1000 * statistics.median(seconds)


def measure(name: str, url: str) -> None:
    database, times = Database(Config(database_url=url)), []
    ids: list[str] = []
    for size in SIZES:
        database.write(grow, ids, size)
        if database.engine.name == "postgresql":  # as autovacuum would have by then
            with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
                connection.exec_driver_sql("VACUUM ANALYZE")
                connection.exec_driver_sql("CHECKPOINT")
        database.scrub()
        os.sync()  # or the commits being timed would wait for the filling to reach the disk
        claim = median_ms(lambda: database.write(reviews.claim, "reviewer", lease_s=0))
        times.append((claim, median_ms(lambda: database.read(decisions.look_up, random.choice(ids), SERVICE))))
    for operation, (few, many) in zip(("claim", "look-up"), zip(*times, strict=True), strict=True):
        print(f"{name:12}{operation:9}{few:.2f} ms, then {many:.2f} ms: {many / few:.2f} times")
    database.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--postgres")
    postgres = parser.parse_args().postgres
    with tempfile.TemporaryDirectory() as folder:
        measure("SQLite", f"sqlite:///{folder}/demur.db")
    if postgres:
        measure("PostgreSQL", postgres)


if __name__ == "__main__":
    main()

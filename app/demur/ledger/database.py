"""Connections and transactions. The differences between SQLite and PostgreSQL end here."""

import hashlib
import logging
import secrets
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import alembic.command
import alembic.config
import sqlalchemy as sa
from alembic.util import CommandError
from sqlalchemy.dialects import postgresql, sqlite

from demur.config import Config
from demur.core.errors import ConfigError, UnavailableError
from demur.ledger.schema import notes

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

CONNECTIONS = 8
TIMEOUT_S = 10
_MIGRATION_LOCK = int.from_bytes(b"demur")
# More than a usual decision takes, so that the last free corner of a full disk does not pass for room.
_PROBE_BYTES = 64 * 1024


class Database:
    """Opening one brings its tables up to date. Every call blocks."""

    def __init__(self, config: Config, *, must_exist: bool = False) -> None:
        url = sa.make_url(config.database_url)
        self._is_sqlite = url.get_backend_name() == "sqlite"
        if self._is_sqlite:
            url = url.set(database=str(config.folder / (url.database or "")))
            if must_exist and not Path(url.database or "").exists():
                raise ConfigError(f"database_url: there is no ledger at {url.database}; give the service's --config")
        self.engine = _sqlite_engine(url) if self._is_sqlite else _postgres_engine(url)
        # SQLite has one writer at a time. Queueing here is fairer and quicker than its own polling.
        self._writer: AbstractContextManager[object] = threading.Lock() if self._is_sqlite else nullcontext()
        try:
            with self._transaction(writes=True) as connection:
                _migrate(connection)
        except sa.exc.DBAPIError as error:
            raise ConfigError(f"database_url: {url} can't be opened: {error.orig}") from None
        except CommandError as error:
            raise ConfigError(f"database_url: a later Demur has changed this ledger; upgrade ({error})") from None

    def close(self) -> None:
        self.engine.dispose()

    def read(self, operation: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        with _as_unavailable(), self._transaction(writes=False) as connection:
            return operation(connection, *args, **kwargs)

    def write(self, operation: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        with _as_unavailable(), self._transaction(writes=True) as connection:
            return operation(connection, *args, **kwargs)

    def scrub(self) -> bool:
        """Push deleted text out of SQLite's files. False if a reader that may still see it is in the way."""
        if not self._is_sqlite:
            return True
        with _as_unavailable(), self._writer, self.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout = 100")
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {TIMEOUT_S * 1000}")

    def vacuum(self) -> bool:
        """Have PostgreSQL drop deleted rows, whose room it then writes over. It can be made to do no more."""
        if not self._is_sqlite:
            with _as_unavailable(), self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
                connection.exec_driver_sql("VACUUM (TRUNCATE false) decisions, verdicts, open_questions")
        return True

    @contextmanager
    def _transaction(self, *, writes: bool) -> Iterator[sa.Connection]:
        with self._writer if writes else nullcontext(), self.engine.begin() as connection:
            if self._is_sqlite:
                # Taking the write lock first stands in for PostgreSQL's row locks.
                connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield connection


def insert_if_new(connection: sa.Connection, table: sa.Table) -> sa.Insert:
    if connection.dialect.name == "sqlite":
        return sqlite.insert(table).on_conflict_do_nothing()
    return postgresql.insert(table).on_conflict_do_nothing()


def lock(connection: sa.Connection, names: Iterable[str]) -> None:
    """Hold these names until the transaction ends. All take them in one order, so none waits for another in a ring."""
    if connection.dialect.name == "sqlite":  # a writer is alone there anyway
        return
    for number in sorted({int.from_bytes(hashlib.sha256(name.encode()).digest()[:7]) for name in names}):
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.cast(number, sa.BigInteger))))


def read_note(connection: sa.Connection, name: str) -> str | None:
    value: str | None = connection.scalar(sa.select(notes.c.value).where(notes.c.name == name))
    return value


def write_note(connection: sa.Connection, name: str, value: str) -> None:
    if not connection.execute(sa.update(notes).where(notes.c.name == name).values(value=value)).rowcount:
        connection.execute(insert_if_new(connection, notes).values(name=name, value=value))


def ping(connection: sa.Connection) -> None:
    """A write, because a ledger that is full, locked or read-only still answers a read."""
    write_note(connection, "ping", secrets.token_hex(_PROBE_BYTES // 2))


@contextmanager
def _as_unavailable() -> Iterator[None]:
    try:
        yield
    except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
        # The driver's message can quote a row, so only its kind is logged.
        logger.error("The ledger failed: %s", type(getattr(error, "orig", error)).__name__)
        raise UnavailableError(
            "The ledger can't be reached, or can't be written. Try again.", reason="ledger"
        ) from None


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    arguments = {"timeout": TIMEOUT_S, "isolation_level": None}
    engine = sa.create_engine(url, pool_size=CONNECTIONS, hide_parameters=True, connect_args=arguments)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        with suppress(sqlite3.OperationalError):  # another process is making the same lasting change
            connection.execute("PRAGMA journal_mode = WAL")
        connection.executescript("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")

    return engine


def _postgres_engine(url: sa.URL) -> sa.Engine:
    # Without these, a server that vanishes would hold a connection for hours.
    timeouts = {"connect_timeout": 3, "tcp_user_timeout": TIMEOUT_S * 1000, "keepalives_idle": TIMEOUT_S}
    return sa.create_engine(
        url.set(drivername="postgresql+psycopg"),
        pool_size=CONNECTIONS,
        pool_pre_ping=True,
        hide_parameters=True,
        connect_args={name: value for name, value in timeouts.items() if name not in url.query},
    )


def _migrate(connection: sa.Connection) -> None:
    if connection.dialect.name == "postgresql":  # several gateways may start at once
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    settings = alembic.config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    alembic.command.upgrade(settings, "head")

"""Real PostgreSQL and Redis servers of the tests' own, which can be killed, frozen and brought back."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import psycopg
import redis

from tests import programs
from tests.servers import free_port, wait_until


class Service:
    options = {}

    def __enter__(self):
        self.port, self.folder = free_port(), Path(tempfile.mkdtemp(prefix="demur-test-"))
        self.prepare()
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

        def is_up():
            if self.process is None or self.process.poll() is not None:  # its last life may not have cleared away
                self.process = subprocess.Popen(
                    list(map(str, self.command())), cwd=self.folder, **quiet, **self.options
                )
            with suppress(psycopg.OperationalError, redis.RedisError):
                return self.answers()

        self.process = None
        wait_until(is_up)

    def signal(self, number):
        """Signal the server and the processes that it has started."""
        os.kill(self.process.pid, signal.SIGSTOP)  # so that it starts no more meanwhile
        state = ["ps", "-o", "stat=", "-p", str(self.process.pid)]
        wait_until(lambda: subprocess.run(state, capture_output=True).stdout.strip()[:1] in (b"T", b"Z", b""))
        children = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True).stdout.split()
        for pid in (*map(int, children), self.process.pid):
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.process.wait()


class Postgres(Service):
    options = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL refuses to run as root

    @staticmethod
    def program():
        return Path(programs.find("initdb")).parent

    @classmethod
    def can_run(cls):
        return programs.succeeds("test", "-x", cls.program() / "initdb", **cls.options)

    def prepare(self):
        if self.options:
            shutil.chown(self.folder, "nobody")
        command = [self.program() / "initdb", "-U", "demur", "-A", "trust", "-E", "UTF8", "--no-sync", "data"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True, **self.options)

    def command(self):
        return [self.program() / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", self.folder]

    def url(self, name="postgres"):
        return f"postgresql://demur@127.0.0.1:{self.port}/{name}"

    def answers(self):
        psycopg.connect(self.url()).close()
        return True

    def new_database(self):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {(name := f'test_{uuid.uuid4().hex}')}")
        return self.url(name)


class Redis(Service):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}"

    def command(self):
        return [programs.find("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""]

    def client(self):
        return redis.Redis.from_url(self.url, decode_responses=True)

    def answers(self):
        return self.client().ping()

import gc
import os
import ssl
from collections import Counter
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import httpx
import pytest
from hypothesis import settings

from demur.api.app import create_app
from demur.cli import main
from demur.config import load_config
from demur.models.checker import DEFAULT_CHECKER
from demur.models.embedded.checker import EmbeddedChecker
from demur_workers import checker as checker_worker
from tests import programs, services
from tests.doubles.chat import ChatDouble
from tests.doubles.vllm import SMALL_MODEL, VllmDouble
from tests.servers import serving, serving_aiohttp

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")
# Every HTTP client loads the root certificates anew, which takes longer than most tests do.
ssl.create_default_context = cache(ssl.create_default_context)
# As in `demur serve`: with PyTorch's objects about, collecting garbage at Python's own pace takes much of the time.
gc.set_threshold(100_000)

SLOW_FILES = {
    "test_embedded",
    "test_release",
    "test_checker",
    "test_worker",
    "test_guarantee",
    "test_promise_life",
    "test_reviews",
    "test_tutorial",
    "test_openapi",
    "test_recipes",
}
GASES = {"question": "Which gas do plants take in?", "choices": ["Oxygen", "Nitrogen", "Carbon dioxide", "Helium"]}


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=3, help="How often the crash test kills the gateway and the worker.")
    parser.addoption("--examples", type=int, default=10, help="Schemathesis's examples for each route.")


def pytest_collection_modifyitems(items):
    """Slow files go first, or one process would be left to finish them alone."""
    items.sort(key=lambda item: item.path.stem not in SLOW_FILES)


def pytest_unconfigure(config):
    """End with one line on what was skipped, after pytest's own count."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or not reporter.stats:
        return
    reasons = Counter(each.longrepr[2].removeprefix("Skipped: ") for each in reporter.stats.get("skipped", ()))
    listed = "; ".join(f"{count} × {reason}" for reason, count in reasons.most_common())
    reporter.write_line(f"Skipped: {listed or 'nothing'}.")


def need(condition, reason):
    """Skip for want of a real part, except in CI, which must have them all."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need_program(name):
    path = programs.find(name)
    need(path, f"needs {name}")
    return path


@pytest.fixture(scope="session")
def reference():
    """The folder of third-party recordings. The repository may not hold them, so a fork's CI goes without."""
    folder = Path(os.environ.get("REFERENCE_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("needs the reference data: set REFERENCE_DATA")
    return folder


@pytest.fixture(autouse=True)
def _clean_surroundings(monkeypatch, tmp_path):
    """No test may reach a vendor with the developer's own key, or leave files in the checkout."""
    for name in list(os.environ):
        if name.startswith(("DEMUR_", "OPENAI_", "ANTHROPIC_", "AZURE_")):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session", autouse=True)
def _each_encoder_loads_once():
    """Loading takes longer than most tests do, and each gateway with no configuration would do it anew."""
    load, loaded = EmbeddedChecker._load, {}

    def load_once(checker):
        checker._classifier = loaded.get(checker._encoder)
        return loaded.setdefault(checker._encoder, load(checker))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(EmbeddedChecker, "_load", load_once)
        yield


@pytest.fixture(scope="session")
def _doubles():
    chat, vllm = ChatDouble(), VllmDouble()
    with serving(chat) as chat.url, serving(vllm) as vllm.url:
        yield chat, vllm


@pytest.fixture
def chat(_doubles):
    yield _doubles[0]
    _doubles[0].reset()


@pytest.fixture
def vllm(_doubles):
    yield _doubles[1]
    _doubles[1].reset()


@pytest.fixture(scope="session")
def checker_url():
    """A `demur-worker checker` with the real default model, loaded once."""
    with serving_aiohttp(lambda: checker_worker.create_app(DEFAULT_CHECKER, key=None)) as url:
        yield url


@pytest.fixture
def checker(checker_url):
    """The table that configures it."""
    return f'[checkers.nli]\nkind = "remote"\nurl = "{checker_url}"\n'


@pytest.fixture
def configure(tmp_path, chat, vllm):
    """Write a configuration with the surrogate `llama` and the model `main`. `more` continues that model's table."""

    def write(more="alpha = 0.4", top="", provider="openai", model="some-model"):
        path = tmp_path / "demur.toml"
        path.write_text(f"""{top}
            [surrogates.llama]
            kind = "vllm"
            url = "{vllm.url}"
            model = "{SMALL_MODEL}"

            [models.main]
            provider = "{provider}"
            model = "{model}"
            base_url = "{chat.url}/v1"
            {more}
            """)
        return path

    return write


class Gateway(httpx.Client):
    def score(self, expect=200, headers=None, **fields):
        return self.call("/score", {**GASES, "model": "main", **fields}, expect, headers)

    def call(self, path, body=None, expect=200, headers=None):
        response = self.request("GET" if body is None else "POST", path, json=body, headers=headers)
        assert response.status_code == expect, response.text
        return response.json() if response.content else None

    def claim(self, **fields):
        response = self.post("/reviews/claim", json=fields)
        return response.raise_for_status().json() if response.status_code != 204 else None

    def label(self, item, expect=200, **verdict):
        """With an item from `claim`, the verdict is a reviewer's."""
        return self.call(f"/decisions/{item['id']}/label", {"lease": item.get("lease"), **verdict}, expect)


@pytest.fixture
def serve():
    """Start a gateway from a configuration file, or from none."""
    with ExitStack() as stack:

        def start(path):
            url = stack.enter_context(serving(create_app(load_config(path))))
            return stack.enter_context(Gateway(base_url=url, timeout=120))

        yield start


@pytest.fixture
def start(serve, configure):
    return lambda *arguments, **options: serve(configure(*arguments, **options))


@pytest.fixture
def gateway(start):
    return start()


@pytest.fixture
def demur(monkeypatch, capsys):
    """Run the `demur` command in this process, and give what it printed."""

    def run(*arguments, status=0):
        monkeypatch.setattr("sys.argv", ["demur", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capsys.readouterr()
        assert stopped.value.code == status, printed
        return printed

    return run


@pytest.fixture(scope="session")
def postgres():
    need_program("initdb")
    need(services.Postgres.can_run(), "as root, needs a PostgreSQL that the user nobody may run")
    with services.Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def _redis():
    need_program("redis-server")
    with services.Redis() as server:
        yield server


@pytest.fixture
def redis(_redis):
    yield _redis
    _redis.client().flushall()


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, monkeypatch, tmp_path):
    """Have everything that the test starts use an empty ledger on each kind of server."""
    url = (
        f"sqlite:///{tmp_path}/demur.db"
        if request.param == "sqlite"
        else request.getfixturevalue("postgres").new_database()
    )
    monkeypatch.setenv("DEMUR_DATABASE_URL", url)
    return url

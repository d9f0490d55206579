import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.looking import DESKTOP
from tests.conftest import need
from tests.programs import find_browser

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    program = find_browser()
    need(program, "needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture
def visit(browser, serve):
    """Open a page as a new visitor. No page may raise an error, break its own content policy or call another host."""
    contexts, errors, addresses = [], [], []

    def open_page(gateway, path, device=DESKTOP):
        contexts.append(context := browser.new_context(**device))
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and errors.append(said.text))
        page.on("request", lambda request: addresses.append(request.url))
        page.goto(f"{gateway.base_url}{path}" if gateway else path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []
    assert [each for each in addresses if not each.startswith(("http://127.0.0.1:", "file:", "data:"))] == []


@pytest.fixture
def with_keys(start, monkeypatch):
    """A gateway with a key `ROLE-key` for each role. The test's own calls may do anything."""
    roles = {"score": ["score"], "review": ["review"], "operate": ["operate"], "test": ["score", "review", "operate"]}
    for name in roles:
        monkeypatch.setenv(f"KEY_{name}", f"{name}-key")
    gateway = start("\n".join(f'[keys.{name}]\nkey_env = "KEY_{name}"\nroles = {each}' for name, each in roles.items()))
    gateway.headers["Authorization"] = "Bearer test-key"
    return gateway

"""The two pages, in a real Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import need
from tests.programs import find_browser
from tests.servers import wait_until

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'


@pytest.fixture(scope="module")
def browser():
    program = find_browser()
    need(program, "needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture
def visit(browser):
    page, errors, addresses = browser.new_page(), [], []
    page.on("pageerror", errors.append)
    page.on("request", lambda request: addresses.append(request.url))

    def go(gateway, path):
        page.goto(f"{gateway.base_url}{path}")
        return page

    yield go
    page.close()
    assert errors == []
    assert all(address.startswith("http://127.0.0.1:") for address in addresses)


def label_of(gateway, decision):
    return gateway.call(f"/decisions/{decision['id']}")["label"]


def test_one_key_a_verdict(gateway, visit):
    decisions = [gateway.score(question=f"Number {n}?", threshold=1) for n in range(4)]
    page = visit(gateway, "/review")
    expect(page.locator("#queue")).to_contain_text("4 waiting, oldest")
    assert "0.82" not in page.content()
    page.keyboard.press("?")
    expect(page.locator("#signals")).to_contain_text("0.820")
    for number, key in enumerate("ynbs"):
        expect(page.locator("#question")).to_have_text(f"Number {number}?")
        page.keyboard.press(key)
        expect(page.locator("#signals")).to_be_hidden()
    expect(page.locator("#empty")).to_be_visible()
    labels = [label_of(gateway, each) for each in decisions]
    assert [each and (each["correct"], each["gold"]) for each in labels] == [
        (True, "C"),
        (False, None),
        (False, "B"),
        None,
    ]


def test_a_slip_can_be_changed(gateway, visit):
    decision = gateway.score(threshold=1)
    page = visit(gateway, "/review")
    for shown, key in (("#item", "n"), ("#empty", "u"), ("#item", "y")):
        expect(page.locator(shown)).to_be_visible()
        page.keyboard.press(key)
    expect(page.locator("#last")).to_contain_text("right")
    assert label_of(gateway, decision)["correct"]


def test_searching_a_long_list_and_correcting_free_text(gateway, visit):
    many = gateway.score(choices=[f"syn {n}" for n in range(40, 0, -1)], answer="syn 1", stated_confidence=0)
    free = gateway.score(question="Free?", choices=[], answer="Perth", stated_confidence=0)
    page = visit(gateway, "/review")
    for field, text in (("#search", "syn 3"), ("#correction", "Canberra, you say")):
        expect(page.locator(field)).to_be_visible()
        page.keyboard.type(f"/{text}\n")
    expect(page.locator("#empty")).to_be_visible()
    assert (label_of(gateway, many)["gold"], label_of(gateway, free)["correction"]) == ("syn 3", "Canberra, you say")


def test_users_text_stays_text_and_fits_a_phone(gateway, visit):
    gateway.score(question=MARKUP + "x" * 200, context=MARKUP, choices=[MARKUP, "y"], answer="A", stated_confidence=0)
    page = visit(gateway, "/review")
    page.set_viewport_size({"width": 360, "height": 700})
    for part in ("#question", "#context", "#answer", "#options"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    assert (page.locator("img, b").count(), page.evaluate("document.documentElement.scrollWidth")) == (0, 360)


def test_leaving_gives_the_items_back(gateway, visit):
    gateway.score(threshold=1)
    expect(visit(gateway, "/review").locator("#item")).to_be_visible()
    visit(gateway, "/healthz")
    assert wait_until(gateway.claim, 20)


def test_signing_in(start, visit, monkeypatch):
    monkeypatch.setenv("DESK", "desk-key")
    gateway = start('[keys.desk]\nkey_env = "DESK"\nroles = ["score", "review"]')
    gateway.headers["Authorization"] = "Bearer desk-key"
    decision = gateway.score(threshold=1)
    page = visit(gateway, "/review")
    page.fill("#name", "night shift")
    for key, shown in (("wrong", "#notice"), ("desk-key", "#item")):
        page.fill("#key", key)
        page.keyboard.press("Enter")
        expect(page.locator(shown)).to_be_visible()
    page.click("#right")
    expect(page.locator("#empty")).to_be_visible()
    assert label_of(gateway, decision)["given_by"] == "night shift (desk)"


def test_the_front_page_scores_a_question(gateway, visit):
    page = visit(gateway, "/")
    page.fill("[name=model]", "main")
    page.click("#submit")
    expect(page.locator("#result")).to_contain_text("Accept: Carbon dioxide")
    expect(page.locator("#signals")).to_contain_text("0.820")
    page.fill("[name=answer]", "Neon")
    page.click("#submit")
    expect(page.locator("#notice")).to_contain_text("The options are")

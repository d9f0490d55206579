import string
import time

import pytest
from playwright.sync_api import expect

from tests.browser.looking import (
    MARKUP,
    PHONE,
    assert_usable,
    await_item,
    label_of,
    on_both_devices,
    press,
    sign_in,
)
from tests.servers import wait_until

LONG = "A line of a long question.\n" * 80


def free_text(gateway, question, answer="Perth"):
    return gateway.score(question=question, choices=[], answer=answer, stated_confidence=0)


def test_one_key_a_verdict(gateway, visit):
    decisions = [gateway.score(question=f"Number {n}?", threshold=1) for n in range(4)]
    page = visit(gateway, "/review")
    expect(page.locator("#queue")).to_contain_text("4 waiting, oldest")
    await_item(page, "Number 0?")
    expect(page.locator("#signals")).to_be_hidden()
    page.keyboard.press("?")
    expect(page.locator("#signals")).to_contain_text("0.820")
    for number, key in enumerate("ynbs"):
        await_item(page, f"Number {number}?")
        page.keyboard.press(key)
    expect(page.locator("#empty")).to_be_visible()
    labels = [label_of(gateway, each) for each in decisions]
    assert [each and each["correct"] for each in labels] == [True, False, False, None]
    assert [each and each["gold"] for each in labels] == ["C", None, "B", None]


def test_signing_in_and_out(with_keys, visit):
    first, second = (with_keys.score(question=f"Number {n}?", threshold=1) for n in range(2))
    page = visit(with_keys, "/review", PHONE)
    page.fill("#name", "night shift")
    for key, complaint in (("“review-key”", "That key is not valid"), ("score-key", "role"), ("x", "not valid")):
        sign_in(page, key)
        expect(page.locator("#notice")).to_contain_text(complaint)
    assert_usable(page)
    sign_in(page, "review-key")
    press(page, "Right")
    await_item(page, "Number 1?")
    assert label_of(with_keys, first)["given_by"] == "night shift (review)"

    press(page, "Sign out")
    assert wait_until(with_keys.claim, 20)["id"] == second["id"]
    assert "Number 1?" not in page.content()
    page.reload()
    expect(page.locator("#key")).to_be_visible()


def test_a_changed_verdict_leaves_nothing_of_the_old_one(gateway, visit):
    def change_to(key, outcome, question):
        expect(page.locator("#undo")).to_be_enabled()
        page.keyboard.press("u")
        await_item(page, question)
        page.keyboard.press(key)
        expect(page.locator("#last")).to_contain_text(f"verdict: {outcome}")
        expect(page.locator("#empty")).to_be_visible()

    lettered = gateway.score(threshold=1)
    page = visit(gateway, "/review")
    press(page, "Nitrogen")
    expect(page.locator("#empty")).to_be_visible()
    change_to("n", "wrong", "Which gas")
    assert label_of(gateway, lettered)["gold"] is None
    change_to("s", "can't tell", "Which gas")
    assert label_of(gateway, lettered) is None

    free = free_text(gateway, "The capital?")
    page.reload()
    page.fill("#correction", "Canberra")
    press(page, "Wrong")
    expect(page.locator("#empty")).to_be_visible()
    change_to("y", "right", "The capital?")
    assert label_of(gateway, free)["correct"]
    assert label_of(gateway, free)["correction"] is None


@pytest.mark.parametrize("fault", ["down", "hanging", "a proxy's error"])
def test_work_outlives_an_outage(gateway, visit, fault):
    decision = free_text(gateway, LONG)
    page = visit(gateway, "/review", PHONE)
    page.fill("#correction", "Canberra")
    page.evaluate("const timeout = AbortSignal.timeout; AbortSignal.timeout = () => timeout.call(AbortSignal, 300); 0")
    faults = {
        "down": lambda route: route.abort(),
        "hanging": lambda route: None,
        "a proxy's error": lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>"),
    }
    page.route("**/label", faults[fault])
    page.evaluate("scrollTo(0, 900)")
    press(page, "Wrong")
    expect(page.locator("#notice")).to_contain_text("your work is still here")
    expect(page.locator("#notice")).to_be_in_viewport(ratio=1)
    page.unroute("**/label")
    page.evaluate("AbortSignal.timeout = () => new AbortController().signal; 0")
    press(page, "Try again")
    expect(page.locator("#empty")).to_be_visible()
    assert label_of(gateway, decision)["correction"] == "Canberra"


def test_the_lease_is_renewed(start, visit):
    gateway = start("[review]\nlease_s = 2")
    free_text(gateway, "The capital?")
    page = visit(gateway, "/review")
    await_item(page, "The capital?")
    first_lease_over = time.monotonic() + 2
    with page.expect_response(lambda reply: reply.url.endswith("/renew") and time.monotonic() > first_lease_over):
        pass
    assert gateway.claim() is None


def test_work_outlives_a_lost_lease(start, visit):
    gateway = start("[review]\nlease_s = 1")
    decision = free_text(gateway, "The capital?")
    page = visit(gateway, "/review")
    page.route("**/renew", lambda route: route.abort())
    page.fill("#correction", "Canberra")
    gateway.label(wait_until(gateway.claim, 20), correct=True)
    press(page, "Wrong")
    expect(page.locator("#notice")).to_contain_text("has labelled this answer right")
    press(page, "Save mine anyway")
    expect(page.locator("#empty")).to_be_visible()
    assert label_of(gateway, decision)["correction"] == "Canberra"


def test_typing_on_or_tapping_twice_judges_nothing_unseen(gateway, visit):
    first, second, third = (free_text(gateway, f"{LONG}Number {n}?") for n in range(3))
    page = visit(gateway, "/review")
    await_item(page, "Number 0?")
    # The page's clock is held, so that a slow machine can't put pauses between the keys.
    page.clock.install(time=0)
    page.clock.pause_at(60)
    page.keyboard.type("/Canberra,\nnot Perth")
    assert page.evaluate("scrollY") > 0
    page.keyboard.press("Control+Enter")
    expect(page.locator("#item")).to_contain_text("Number 1?")
    assert page.evaluate("scrollY") == 0
    for key in "as you say, sunny":
        page.keyboard.press(key)
        page.clock.run_for(400)
    page.clock.run_for(2000)
    assert label_of(gateway, first)["correction"] == "Canberra,\nnot Perth"
    assert label_of(gateway, second) is None

    press(page, "Right")
    expect(page.locator("#item")).to_contain_text("Number 2?")
    page.clock.run_for(300)
    page.locator("#right").click(force=True)
    page.clock.resume()
    await_item(page, "Number 2?")
    assert label_of(gateway, second)["correct"]
    assert label_of(gateway, third) is None


def test_with_many_options_no_letter_is_a_key(gateway, visit):
    choices = [f"Option {letter * 2}" for letter in string.ascii_lowercase]
    decision = gateway.score(choices=choices, answer="A", stated_confidence=0)
    page = visit(gateway, "/review")
    await_item(page, "Option zz")
    expect(page.locator(".options kbd")).to_have_count(0)
    page.keyboard.type("b/n\n")
    expect(page.locator("#empty")).to_be_visible()
    assert label_of(gateway, decision)["gold"] == "N"


def test_enter_picks_the_exact_class_and_never_guesses(gateway, visit):
    classes = ["lost_card_abroad", "card lost", "Lost_Card", *(f"class {n}" for n in range(30))]
    decision = gateway.score(choices=classes, answer="class 1", stated_confidence=0)
    page = visit(gateway, "/review")
    await_item(page, "class 29")
    page.keyboard.type("/lost\n")
    expect(page.locator("#item")).to_contain_text("3 options match")
    page.keyboard.type(" card\n")
    expect(page.locator("#empty")).to_be_visible()
    assert label_of(gateway, decision)["gold"] == "Lost_Card"


def test_leaving_gives_the_item_back(gateway, visit):
    gateway.score(threshold=1)
    page = visit(gateway, "/review")
    await_item(page, "Which gas")
    page.reload()
    await_item(page, "Which gas")
    assert gateway.claim() is None
    page.close(run_before_unload=True)
    assert wait_until(gateway.claim, 20)


@on_both_devices
def test_users_text_stays_text_and_fits(gateway, visit, device):
    gateway.score(question=MARKUP + "x" * 200, context=MARKUP, choices=[MARKUP, "y"], answer="A", stated_confidence=0)
    page = visit(gateway, "/review", device)
    await_item(page, MARKUP)
    for part in (".question", ".passages", ".answer", ".options"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    expect(page.locator("img, i")).to_have_count(0)
    press(page, "Signals")
    assert_usable(page)


def test_two_reviewers_at_two_gateways_share_one_queue(start, visit, postgres, monkeypatch):
    monkeypatch.setenv("DEMUR_DATABASE_URL", postgres.new_database())
    one, other = start(), start()
    decisions = [one.score(question=f"Number {n}?", threshold=1) for n in range(3)]
    at_a_desk = visit(one, "/review")
    await_item(at_a_desk, "Number 0?")
    on_a_phone = visit(other, "/review", PHONE)
    await_item(on_a_phone, "Number 1?")
    press(on_a_phone, "Wrong")
    await_item(on_a_phone, "Number 2?")
    on_a_phone.goto("about:blank")
    wait_until(lambda: one.call(f"/decisions/{decisions[2]['id']}")["review"]["state"] == "pending", 20)
    press(at_a_desk, "Right")
    await_item(at_a_desk, "Number 2?")
    press(at_a_desk, "Right")
    expect(at_a_desk.locator("#empty")).to_be_visible()
    assert [label_of(other, each)["correct"] for each in decisions] == [True, False, True]


def test_a_sentence_typed_outside_a_field_is_no_verdict_and_a_lone_key_is(gateway, visit):
    first, second = (free_text(gateway, f"Number {n}?") for n in range(2))
    page = visit(gateway, "/review")
    await_item(page, "Number 0?")
    page.clock.install(time=0)
    page.clock.pause_at(60)
    for typed in ("no, yes", "unless", "n/"):
        page.keyboard.type(typed)
        page.clock.run_for(1100 if typed == "no, yes" else 600)
    assert label_of(gateway, first) is None

    page.keyboard.type("Canberra")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#item")).to_contain_text("Number 1?")
    page.clock.run_for(1050)
    page.keyboard.press("y")
    page.clock.resume()
    expect(page.locator("#empty")).to_be_visible()
    assert label_of(gateway, second)["correct"]


def test_no_button_drops_work_unasked(gateway, visit):
    decision = free_text(gateway, "The capital?")
    page = visit(gateway, "/review")
    await_item(page, "The capital?")
    page.fill("#correction", "Canberra")
    press(page, "Give your name")
    page.fill("#name", "night shift")
    page.keyboard.press("Enter")
    for label in ("Can't tell", "Sign out"):
        press(page, label)
        press(page, "Keep working")
    press(page, "Wrong")
    expect(page.locator("#empty")).to_be_visible()
    assert {"correction": "Canberra", "given_by": "night shift"}.items() <= label_of(gateway, decision).items()


def test_a_verdict_that_agrees_with_anothers_is_not_called_saved_if_its_words_are_not(start, visit):
    gateway = start("[review]\nlease_s = 1")
    decision = free_text(gateway, "The capital?")
    page = visit(gateway, "/review")
    page.route("**/renew", lambda route: route.abort())
    await_item(page, "The capital?")
    page.keyboard.type("mMine")
    gateway.label(wait_until(gateway.claim, 20), correct=False, comment="Theirs")
    press(page, "Wrong")
    expect(page.locator("#notice")).to_contain_text("Yours are not saved")
    press(page, "Save mine anyway")
    expect(page.locator("#empty")).to_be_visible()
    assert label_of(gateway, decision)["comment"] == "Mine"


def test_a_duplicated_tab_takes_an_item_of_its_own(gateway, visit):
    for number in range(2):
        free_text(gateway, f"Number {number}?")
    page = visit(gateway, "/review")
    await_item(page, "Number 0?")
    with page.expect_popup() as duplicate:
        page.evaluate("open(location.href); 0")
    await_item(duplicate.value, "Number 1?")


def test_an_empty_desk_says_why(gateway, visit):
    free_text(gateway, "The capital?")
    gateway.claim()
    expect(visit(gateway, "/review").locator("#empty")).to_contain_text("held by a reviewer")
    expect(visit(gateway, "/review?model=mian").locator("#empty")).to_contain_text("There is no model 'mian'")


def test_the_answer_is_shown_as_it_was_written(gateway, visit):
    answer = "> 5 if x**2 or y**2 is (a)*(b)*(c), in C:\\_old\\*.txt"
    free_text(gateway, "When?", answer)
    expect(visit(gateway, "/review").locator(".answer")).to_have_text(answer)

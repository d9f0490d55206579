import pytest
from playwright.sync_api import expect

from tests import test_guarantee
from tests.browser.looking import MARKUP, PHONE, assert_usable, press, sign_in
from tests.conftest import GASES
from tests.test_guarantee import FIRST_LOOK, drift, earn, guaranteed, states

service = test_guarantee.service


def act(page, action, policy):
    page.get_by_role("row").filter(has_text=policy["id"]).get_by_role("button", name=action).click()
    page.get_by_label("Why, for its history").fill(f"{action}, as agreed")
    page.keyboard.press("Enter")
    expect(page.locator("dialog")).to_be_hidden()


def test_a_promise_is_followed_from_no_audits_to_its_alarm(service, visit):
    gateway = service(guaranteed())
    gateway.score()
    page = visit(gateway, "/operate", PHONE)
    standing = page.locator(".model")
    expect(standing).to_contain_text("Earning a promise")
    expect(standing).to_contain_text(f"{FIRST_LOOK} more audits")
    expect(standing).to_contain_text("100% of the latest 1 decision")
    standing.get_by_role("link", name="1 item").click()
    press(page, "Right")
    expect(page.locator("#empty")).to_be_visible()

    earn(gateway)
    page.goto(f"{gateway.base_url}/operate")
    expect(standing).to_contain_text("Promise in force")
    (policy,) = gateway.call("/policies")["policies"]
    (point, *_) = (each for each in policy["look"]["curve"] if each["threshold"] == policy["threshold"])
    expect(standing).to_contain_text(f"the live threshold, {policy['threshold']:.3f}")
    across = (float(page.get_attribute(".chart circle", "cx")) - 46) / 354
    assert across == pytest.approx(point["accepted_share"])
    assert_usable(page)

    drift(gateway)
    gateway.keep()
    page.reload()
    expect(standing).to_contain_text("Alarm: promise withdrawn")
    expect(page.locator(".offers")).to_have_count(0)


def test_policies_are_promoted_rolled_back_and_withdrawn(service, visit):
    gateway = service(guaranteed('promote = "manual"'))
    earn(gateway)
    page = visit(gateway, "/operate")
    expect(page.locator(".model")).to_contain_text("Ready to promote")
    (first,) = gateway.call("/policies")["policies"]
    act(page, "Promote", first)
    expect(page.locator(".model")).to_contain_text("Promise in force")

    earn(gateway)
    page.reload()
    act(page, "Promote", gateway.call("/policies")["policies"][0])
    assert states(gateway) == ["live", "retired"]
    act(page, "Roll back", first)
    assert states(gateway) == ["retired", "live"]
    act(page, "Withdraw", first)
    expect(page.locator(".model")).to_contain_text("Promise withdrawn")
    assert_usable(page)
    press(page, first["id"])
    expect(page.locator("dialog")).to_contain_text("Roll back, as agreed")


def test_decisions_are_searched_and_opened(with_keys, visit):
    wanted = with_keys.score(question=MARKUP, threshold=1, metadata={"locale": "fr"})
    with_keys.label(wanted, gold="B", comment=MARKUP)
    with_keys.call("/score/batch", {"items": [GASES | {"answer": "C", "stated_confidence": 1}] * 30})
    page = visit(with_keys, "/operate")
    sign_in(page, "operate-key")
    found = page.locator("#decisions tbody tr")
    expect(found).to_have_count(25)
    press(page, "Show more")
    expect(found).to_have_count(31)

    page.fill("[name=since]", "2999-01-01T00:00")
    press(page, "Search")
    expect(page.locator("#decisions")).to_have_text("No decision matches.")
    page.fill("[name=since]", "")
    page.fill("[name=metadata]", "locale:fr")
    page.select_option("[name=label]", "wrong")
    press(page, "Search")
    expect(found).to_have_count(1)
    found.get_by_role("button").click()
    expect(page.locator("dialog")).to_contain_text(wanted["explanation"])
    expect(page.locator("dialog")).to_contain_text(f"Comment{MARKUP}")
    expect(page.locator("img, i")).to_have_count(0)
    assert_usable(page)

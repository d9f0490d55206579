import re

import pytest
from playwright.sync_api import expect

from tests import test_guarantee
from tests.browser.looking import MARKUP, PHONE, assert_usable, press, sign_in
from tests.conftest import GASES
from tests.servers import wait_until
from tests.test_guarantee import FIRST_LOOK, audit, drift, earn, guaranteed, request, rescoring, states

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
    expect(standing).to_contain_text("20 of 20 audited answers (100%) were accepted and wrong. Demur still accepts")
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


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_a_tab_that_was_opened_earlier_undoes_no_withdrawal(database, service, visit):
    one, other = service(guaranteed('promote = "manual"')), service(guaranteed('promote = "manual"'))
    for _ in range(2):
        earn(one)
        one.call(f"/policies/{one.call('/policies')['policies'][0]['id']}/promote", {})
    second, first = one.call("/policies")["policies"]
    earlier = visit(one, "/operate")
    press(earlier, "Roll back")
    expect(earlier.locator("dialog")).to_contain_text(f"in place of the policy {second['id']}")

    later = visit(other, "/operate")
    later.get_by_role("row").filter(has_text=first["id"]).get_by_role("button", name="Withdraw").click()
    expect(later.locator("dialog")).to_contain_text("no decision changes")
    press(later, "Close")
    act(later, "Withdraw", second)
    earlier.locator("dialog").get_by_role("button", name="Roll back").click()
    expect(earlier.locator(".failure")).to_contain_text("have changed since you saw them")
    assert states(one) == ["withdrawn", "retired"]
    expect(later.get_by_role("button", name="Reinstate")).to_be_visible()


def test_what_lies_outside_the_promise_and_what_is_held_up_are_told(service, visit):
    gateway = service(guaranteed())
    earn(gateway)
    gateway.call("/score", request())
    audit(gateway, 6, right=lambda confidence: False, choices=[], answer="Neon")
    gateway.score(model=None, answer="C", stated_confidence=1)
    page = visit(gateway, "/operate")
    expect(page.locator(".model .failure")).to_contain_text("(100%) were accepted and wrong")
    expect(page.locator(".model").first).to_contain_text(f"{FIRST_LOOK + 6} answered, 1 waiting")
    expect(page.locator(".model").last).to_contain_text("Requests that name no model")

    item = gateway.claim()
    gateway.call(f"/reviews/{item['id']}/skip", {"lease": item["lease"]}, 204)
    page.reload()
    page.get_by_role("link", name="1 skipped").click()
    expect(page.locator("#decisions tbody tr")).to_have_text([re.compile("skipped")])


def test_many_segments_stay_readable_and_a_slip_is_noticed(service, visit):
    gateway = service(guaranteed('segment_by = "shop"'))
    values = [*["Paris"] * 12, "paris", " ", *(f"{n * 7919:x}" for n in range(135))]
    gateway.call("/score/batch", {"items": [request(metadata={"shop": each}) for each in values]})
    page = visit(gateway, "/operate", PHONE)
    expect(page.locator(".model .failure")).to_contain_text(["1 of the latest 149 audits", "'paris' is rare"])
    expect(page.locator(".model")).to_contain_text("137 segments")
    assert page.locator(".model").bounding_box()["height"] < 2 * PHONE["viewport"]["height"]
    page.get_by_text("with nothing to do").click()
    page.get_by_role("button", name="Paris", exact=True).click()
    expect(page.locator("dialog")).to_contain_text("12 waiting")


def test_a_search_and_a_decision_have_an_address(gateway, visit):
    wanted = gateway.score(metadata={"locale": "fr", "plan": "pro plus", "url": "https://a.example/b"})
    gateway.score(metadata={"locale": "de"})
    for correct in (True, False):
        gateway.label(wanted, correct=correct, overrule=True)
    page = visit(gateway, "/operate")
    found = page.locator("#decisions tbody tr")
    for typed in ("locale=fr", '{"locale": "fr"}', "locale: 'fr', plan: pro plus", "url: https://a.example/b"):
        page.fill("[name=metadata]", typed)
        press(page, "Search")
        expect(found).to_have_count(1)
    page.reload()
    expect(found).to_have_count(1)
    found.get_by_role("button").click()
    page.get_by_role("link", name=wanted["id"]).click()
    expect(page).to_have_url(re.compile(f"decision={wanted['id']}"))
    expect(page.locator("dialog")).to_contain_text("(D) Helium")
    expect(page.locator("dialog")).to_contain_text("Earlier verdictsIt wasRight")


def test_paid_calls_are_approved_on_the_page(service, visit, chat):
    audit(service(guaranteed()), 3, stated_confidence=None)
    gateway = service(guaranteed(model='instructions = "Be strict."'))
    wait_until(lambda: rescoring(gateway))
    page = visit(gateway, "/operate")
    press(page, "Score them again")
    press(page, "Make about 3 paid calls")
    wait_until(lambda: rescoring(gateway)["state"] == "done")

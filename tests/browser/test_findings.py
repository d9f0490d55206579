"""Findings, evidence inside messages, and tool calls on the pages."""

from playwright.sync_api import expect

from tests.browser.looking import MARKUP, assert_usable, on_both_devices
from tests.doubles.judge import verdict
from tests.test_rules import call

MESSAGES = [
    {"role": "system", "content": "🙂 You have 30 days to return an item. Refunds go to your card."},
    {"role": "user", "content": "How do returns work?"},
]


@on_both_devices
def test_a_finding_leads_to_its_evidence_in_the_prompt(start, checker, chat, visit, device):
    gateway = start('method = "linguistic"', top=checker)
    chat.reply = verdict(findings=[("incomplete", MARKUP)])
    answer = "Refunds go to your card. You have 90 days to return an item."
    gateway.call("/score", {"model": "main", "messages": MESSAGES, "answer": answer})
    page = visit(gateway, "/review", device)
    expect(page.locator(".findings li")).to_contain_text(["90 days", MARKUP])
    page.get_by_role("button", name="Show", exact=True).click()
    expect(page.locator("mark.strongest")).to_have_text("🙂 You have 30 days to return an item.")
    assert_usable(page)


def test_an_audit_hides_its_findings_and_a_call_shows_its_tool(start, checker, chat, visit):
    gateway = start('method = "linguistic"\naudit_share = 1', top=checker)
    chat.reply = verdict(findings=[("wrong_action", "Nobody asked for it.")])
    gateway.call("/score", {"model": "main", "messages": MESSAGES, "answer": call("refund", '{"amount": 40}')})
    page = visit(gateway, "/review")
    expect(page.locator(".answer .part")).to_have_text(["refund", "40"])
    expect(page.locator("body")).not_to_contain_text("Nobody asked for it.")


def test_the_front_page_lists_findings(start, checker, visit):
    page = visit(start(top=checker), "/")
    expect(page.locator(".findings li").first).to_contain_text("90 days", timeout=60_000)

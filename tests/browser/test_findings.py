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
    expect(page.locator(".doubtful .wrong-words")).to_have_text("90")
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


def test_attempts_that_were_not_served_are_shown_as_text(start, checker, chat, visit):
    gateway = start('judge_when = "never"\nretries = 1', top=checker)
    chat.reply = lambda body: f"You have {80 + len(body['messages'])} days to return an item. {MARKUP}"
    gateway.call("/v1/chat/completions", {"model": "main", "messages": MESSAGES})
    page = visit(gateway, "/review")
    page.get_by_text("Attempts that were not served").click()
    expect(page.locator("details", has_text="by main")).to_contain_text(MARKUP)


def test_the_front_page_lists_findings(start, checker, visit):
    page = visit(start(top=checker), "/")
    expect(page.locator(".findings li").first).to_contain_text("90 days", timeout=60_000)

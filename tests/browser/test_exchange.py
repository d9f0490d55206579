"""Chats, passages, JSON answers and their parts, with the real checker."""

import random
import re

from playwright.sync_api import expect

from tests.browser.looking import MARKUP, PHONE, assert_usable, await_item, label_of, on_both_devices, press

DELIVERY = "Returns are accepted within 30 days of delivery."
CHAT = {
    "messages": [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": f"How can I **help**? {MARKUP}"},
        {"role": "user", "content": "How do refunds work?"},
    ],
    # Each of these faces is one code point, and two UTF-16 units.
    "context": [
        "We ship to 40 countries.",
        {"id": "returns", "text": f"🙂🙂 Refunds go to the original card. {DELIVERY}"},
    ],
    "answer": "🙂🙂 Hello!\n\n- Refunds go to the original card.\n- You have **90 days** to return an item.",
}


def text_of(pieces):
    return "".join(pieces.all_text_contents())


def rendered(page, sources):
    """The markup that each source is shown as."""
    script = """async sources => {
        const { markdown } = await import("./static/shared/markdown.js");
        return sources.map(source => markdown(source).innerHTML.replaceAll(' dir="auto"', ""));
    }"""
    return page.evaluate(script, sources)


@on_both_devices
def test_a_chat_with_passages_is_judged_part_by_part(start, checker, visit, device):
    gateway = start(checker)
    decision = gateway.call("/score", CHAT)
    page = visit(gateway, "/review", device)
    await_item(page, decision["explanation"])
    expect(page.locator(".answer")).to_contain_text("**90 days**")
    press(page, "Show formatted")
    expect(page.locator(".turn strong")).to_have_text("help")
    expect(page.locator(".conversation")).to_contain_text(MARKUP)
    expect(page.locator(".answer li")).to_have_count(2)
    assert text_of(page.locator(".doubtful")) == "You have 90 days to return an item."
    assert text_of(page.locator("mark.strongest")).endswith(DELIVERY)
    assert_usable(page)

    press(page, "Mark as wrong")
    press(page, "Refunds go to")
    assert "Refunds go to the original card." in text_of(page.locator("mark.strongest"))
    press(page, "Show as typed")
    expect(page.locator(".answer")).to_contain_text("**90 days**")
    page.keyboard.type("mThe policy changed.")
    press(page, re.compile("^(N )?Wrong"))
    expect(page.locator("#empty")).to_be_visible()
    label = label_of(gateway, decision)
    assert label["wrong_parts"] == [len(decision["parts"]) - 1]
    assert label["comment"] == "The policy changed."


def test_a_json_answer_is_shown_as_fields(start, checker, visit):
    gateway = start(checker)
    answer = {"id": 12345678901234567891, "lines": [{"a/b": "lamp", "price": 54}]}
    request = {"question": "Extract the order.", "context": "One lamp, at a price of 45.", "answer": answer}
    decision = gateway.call("/score", request)
    page = visit(gateway, "/review")
    await_item(page, "Extract the order.")
    expect(page.locator(".fields dt")).to_have_text(["id", "lines › 0 › a/b", "lines › 0 › price"])
    expect(page.locator(".fields .part")).to_have_text(["12345678901234567891", "lamp", "54"])
    press(page, "lamp")
    for key in ("ArrowRight", "x", "n"):
        page.keyboard.press(key)
    expect(page.locator("#empty")).to_be_visible()
    (wrong,) = label_of(gateway, decision)["wrong_parts"]
    assert decision["parts"][wrong]["pointer"] == "/lines/0/price"


def test_on_a_phone_each_sentence_of_a_field_is_marked_alone_and_its_evidence_is_in_view(start, checker, visit):
    gateway = start(checker)
    answer = {"note": "Refunds go to the original card. You have 90 days to return an item."}
    answer |= {"k" * 200: "card", **{f"more{n}": "card" for n in range(30)}}
    decision = gateway.call("/score", {"question": "Sum it up.", "context": CHAT["context"], "answer": answer})
    page = visit(gateway, "/review", PHONE)
    await_item(page, "Sum it up.")
    press(page, "You have 90 days")
    expect(page.locator(".part-detail blockquote")).to_be_in_viewport(ratio=1)
    assert_usable(page)
    press(page, "Mark as wrong")
    press(page, re.compile("^(N )?Wrong"))
    expect(page.locator("#empty")).to_be_visible()
    assert label_of(gateway, decision)["wrong_parts"] == [1]


def test_on_an_audit_doubts_are_hidden_until_the_verdict(start, checker, visit):
    gateway = start(f"{checker}\n[review]\naudit_share = 1")
    decision = gateway.call("/score", CHAT)
    page = visit(gateway, "/review")
    await_item(page, "Drawn at random")
    expect(page.locator(".doubtful, .chosen, mark")).to_have_count(0)
    page.keyboard.press("?")
    press(page, "You have")
    expect(page.locator("mark.strongest")).to_be_visible()
    assert "onfidence" not in page.locator("body").text_content()
    assert decision["explanation"] not in page.locator("body").text_content()
    page.keyboard.press("n")
    expect(page.locator("#last")).to_contain_text("Demur had abstained")


@on_both_devices
def test_the_front_page_leads_with_a_doubtful_sentence(start, checker, visit, device):
    page = visit(start(checker), "/", device)
    expect(page.locator(".doubtful")).to_have_text("You can return an item within 90 days of delivery.")
    expect(page.locator("mark.strongest")).to_contain_text("within 30 days")
    assert_usable(page)
    press(page, "A JSON answer")
    expect(page.locator(".doubtful")).to_have_text("840")
    press(page, "A chat")
    expect(page.locator(".turn")).to_have_count(3)


MARKDOWN = {
    "**a** *b* `*c*` ~~d~~": "<p><strong>a</strong> <em>b</em> <code>*c*</code> <s>d</s></p>",
    "2 * 3 * 4, 2*3*4, 2**3**2, snake_case_name": "<p>2 * 3 * 4, 2*3*4, 2**3**2, snake_case_name</p>",
    "3. a\n   - b\n7. c": '<ol><li value="3"><p>a</p><ul><li><p>b</p></li></ul></li><li value="7"><p>c</p></li></ol>',
    "```html\n<i>**a**\r\n```": "<pre>&lt;i&gt;**a**\n</pre>",
    "> # a": '<blockquote><p class="heading">a</p></blockquote>',
    "[a](javascript:b)": "<p>[a](javascript:b)</p>",
    "![a](https://b.example/c)": '<p>a<span class="quiet"> (https://b.example/c)</span></p>',
    "|a|b|\n|-|-|\n||c|": '<div class="scroll" tabindex="0"><table><tr><th>a</th><th>b</th></tr>'
    "<tr><td></td><td>c</td></tr></table></div>",
}


def test_markdown_is_safe_and_loses_no_word(gateway, visit):
    page = visit(gateway, "/review")
    assert rendered(page, list(MARKDOWN)) == list(MARKDOWN.values())

    chance = random.Random(0)
    pieces = ["Ж", "Ж", " ", "\n", "\n", "  ", "- ", "> ", "# ", "|", "*", "**", "_", "`", "[", "](http:", ")", "<i>"]
    pieces += ["\\", "\n```\n", "\n|-|\n", "1. "]
    sources = ["".join(chance.choices(pieces, k=30)) for _ in range(500)]
    for source, markup in zip(sources, rendered(page, sources), strict=True):
        assert markup.count("Ж") == source.count("Ж"), source
        assert "<i>" not in markup

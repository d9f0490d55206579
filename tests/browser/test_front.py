from playwright.sync_api import expect

from tests.browser.looking import press, sign_in


def sent_by(page, action):
    with page.expect_request("**/score") as request:
        action()
    return request.value.post_data_json


def test_a_wrong_key_is_reported(with_keys, visit):
    page = visit(with_keys, "/")
    sign_in(page, "wrong")
    expect(page.locator("#notice")).to_contain_text("That key is not valid")
    sign_in(page, "score-key")
    press(page, "Multiple choice")
    expect(page.locator(".answer")).to_have_text("Carbon dioxide")


def test_pasted_letters_go_and_free_text_can_be_forced(gateway, visit):
    page = visit(gateway, "/")
    press(page, "Multiple choice")
    page.fill("[name=choices]", "A) Oxygen\nB) Nitrogen\n\nC) Carbon dioxide")
    assert sent_by(page, lambda: page.click("#submit"))["choices"] == ["Oxygen", "Nitrogen", "Carbon dioxide"]
    page.fill("[name=choices]", "A. thaliana\nE. coli\nC. elegans")
    assert sent_by(page, lambda: page.click("#submit"))["choices"] == ["A. thaliana", "E. coli", "C. elegans"]

    page.fill("[name=question]", "Which step is slow?\nA. Parse\nB. Plan")
    page.fill("[name=answer]", "Neither is")
    page.get_by_label("free text or JSON").check()
    page.click("#submit")
    expect(page.locator(".answer")).to_have_text("Neither is")


def test_an_error_is_in_plain_words_and_takes_the_old_result_away(gateway, visit):
    page = visit(gateway, "/")
    page.fill("[name=model]", "main")
    press(page, "Multiple choice")
    expect(page.locator(".outcome")).to_contain_text("Accept")
    expect(page.locator("#result")).to_contain_text("0.820How likely the answer is to be right")
    page.fill("[name=answer]", "Neon")
    page.click("#submit")
    expect(page.locator("#notice")).to_contain_text("The options are")
    expect(page.locator(".outcome")).to_have_count(0)
    page.route("**/score", lambda route: route.abort())
    page.click("#submit")
    expect(page.locator("#notice")).to_contain_text("Demur can't be reached.")


def test_the_apis_page_needs_no_other_host(start, checker, visit):
    page = visit(start(checker), "/docs")
    page.locator(".opblock-summary-path[data-path='/score']").click()
    with page.expect_response("**/score") as reply:
        press(page, "Execute")
    assert reply.value.status == 200


def test_bad_input_leaves_no_decision_on_show_and_is_named_in_the_forms_words(gateway, visit):
    page = visit(gateway, "/")
    press(page, "Multiple choice")
    expect(page.locator("#result")).to_contain_text("(D) Helium")
    page.fill("[name=stated_confidence]", "85")
    page.click("#submit")
    expect(page.locator(".outcome")).to_have_count(0)
    page.fill("[name=stated_confidence]", "")
    page.fill("[name=choices]", "Oxygen")
    page.click("#submit")
    expect(page.locator("#notice")).to_contain_text("Options: ")

    page.fill("[name=choices]", "1. Venus\n2. Mars")
    page.fill("[name=answer]", "1. Venus")
    page.click("#submit")
    expect(page.locator(".answer")).to_have_text("Venus")


def test_a_reload_scores_nothing_and_fenced_json_is_marked(start, checker, visit):
    gateway = start(checker)
    page = visit(gateway, "/")
    expect(page.locator(".outcome")).to_be_visible()
    with page.expect_response("**/models"):
        page.reload()
    page.fill("[name=answer]", '```json\n{"days_to_return": 90}\n```')
    page.click("#submit")
    expect(page.locator(".doubtful")).to_have_text("90")
    assert len(gateway.call("/decisions")["items"]) == 2


def test_signing_out_leaves_no_text(with_keys, visit):
    page = visit(with_keys, "/")
    sign_in(page, "score-key")
    page.fill("[name=question]", "A secret?")
    press(page, "Sign out")
    assert page.input_value("[name=question]") != "A secret?"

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


def test_the_apis_page_needs_no_other_host(gateway, visit):
    page = visit(gateway, "/docs")
    page.locator(".opblock-summary-path[data-path='/score']").click()
    with page.expect_response("**/score") as reply:
        press(page, "Execute")
    assert reply.value.status == 200

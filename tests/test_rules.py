"""The rules that need no model."""

import json

import pytest

from demur.signals.rules import broken_rules
from tests.test_sources import case_of, user

LEAVE = "Annual leave is 25 days for full-time staff."
SICK = "Sick pay starts on the fourth day of absence."
NAMED = [
    {"id": "hr-1", "title": "Leave policy", "text": LEAVE, "url": "https://hr.example.com/leave"},
    {"id": "docs/sick.pdf", "text": f"{SICK} Write to hr@example.com, or call 0113 496 0123, and quote HR-2041."},
]
REFUND = {
    "type": "function",
    "function": {
        "name": "refund",
        "parameters": {
            "type": "object",
            "properties": {"order": {"type": "string", "pattern": "^A-\\d+$"}, "amount": {"type": "number"}},
            "required": ["order"],
            "additionalProperties": False,
        },
    },
}


def kinds(**fields):
    return [each.kind for each in broken_rules(case_of(**fields))]


def call(name, arguments):
    return {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": name, "arguments": arguments}}]}


@pytest.mark.parametrize(
    ("right", "wrong_source", "no_source"),
    [
        ("[1]", "[2]", "[3]"),
        ("[1, 2]", "[^2]", "[1][7]"),
        ("【1】", "【2】", "【9】"),
        ("(passage 1)", "(Passage 2)", "(Source 4)"),
        ("[hr-1]", "[sick.pdf, page 3]", "[hr-9]"),
        ("[Leave policy]", "(docs/sick.pdf)", "[Holiday handbook]"),
        ("(source: hr-1)", "[source: sick.pdf]", "(leave.docx)"),
    ],
)
def test_a_citation_names_a_source_that_says_so(right, wrong_source, no_source):
    def cited(citation):
        return kinds(
            question="Leave?", context=NAMED, answer=f"Full-time staff get 25 days of annual leave {citation}."
        )

    assert cited(right) == []
    assert cited(wrong_source) == cited(no_source) == ["wrong_citation"]


@pytest.mark.parametrize(
    "prompt",
    [
        f'<source id="4">{SICK}</source><source id="7">{LEAVE}</source>\nLeave?',
        f"[4] {SICK}\n[7] {LEAVE}\nStep 1: ask your manager.\n\nLeave?",
        f"Quelle 4: {SICK}\n\nQuelle 7: {LEAVE}\n\nFrage: Leave?",
    ],
)
def test_numbers_are_those_that_the_prompt_gave(prompt):
    found = {number: kinds(messages=[user(prompt)], answer=f"{LEAVE} [{number}] Enjoy it.") for number in (7, 4, 1)}
    assert found == {7: [], 4: ["wrong_citation"], 1: ["wrong_citation"]}


@pytest.mark.parametrize("aside", ["(up from 20)", "(see your manager)", "`days[3]`", "[sic]", "(2)"])
def test_other_brackets_are_no_citations(aside):
    assert kinds(question="Leave?", context=NAMED, answer=f"Annual leave is 25 days {aside}.") == []


def test_a_citation_is_no_part_of_the_claim():
    case = case_of(question="Leave?", context=NAMED, answer="Leave is 25 days [sick.pdf, page 14].\n\nSource: hr-1")
    assert [part.claim for part in case.parts] == ["Leave is 25 days.", None]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("[the page](https://hr.example.com/leave/)", "[the page](https://hr.example.com/leave-form)"),
        ("www.hr.example.com", "https://example.com.pay.example.net"),
        ("HR@example.com", "r@example.com"),
        ("hr@example.com", "hr@example.co"),
        ("+44 113 496 0123", "0113 496 0132"),
        ("HR2041", "HR-204"),
        ("FY2022, a top-100 firm with USD500", "case_99817"),
    ],
)
def test_links_addresses_and_identifiers_occur_in_the_sources(right, wrong):
    assert kinds(question="Where?", context=NAMED, answer=f"Use {right}.") == []
    assert kinds(question="Where?", context=NAMED, answer=f"Use {wrong}.") == ["unsupported"]


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("refund", '{"order": "A-1042", "amount": 39.5}', []),
        ("refund", '{"order": "A-1024"}', ["unsupported"]),
        ("wipe", '{"order": "A-1042"}', ["wrong_action"]),
        ("refund", "", ["malformed"]),
        ("refund", '{"order": "A-1042"', ["malformed"]),
        ("refund", '{"order": "A-1042", "amount": "all"}', ["malformed"]),
        ("refund", '{"order": "A-1042", "amount": NaN}', ["malformed"]),
        ("refund", '{"order": "A-1042", "rush": true}', ["malformed"]),
        ("refund", '{"order": "the lamp"}', ["malformed"]),
        ("refund", '{"order": "\\ud800"}', ["malformed"]),
    ],
)
def test_a_call_fits_a_declared_tool(name, arguments, expected):
    assert kinds(question="Refund order A-1042.", tools=[REFUND], answer=call(name, arguments)) == expected


def test_a_colour_is_no_identifier():
    assert kinds(question="Make it orange.", answer=call("paint", '{"colour": "#FFA500"}')) == []


def reply_to(schema, answer):
    wanted = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
    return broken_rules(case_of(question="Which?", response_format=wanted, answer=answer))


def test_a_reply_fits_its_response_format():
    schema = {"properties": {"a": {"$ref": "#/$defs/n"}, "b": {"type": "string", "nullable": True}}}
    schema["$defs"] = {"n": {"type": "integer"}}
    assert reply_to(schema, '{"b": null, "a": 1}') == ()
    assert [(each.kind, each.part) for each in reply_to(schema, '{"b": "x", "a": 1.5}')] == [("malformed", 1)]
    assert [each.kind for each in reply_to(schema, "It is 1.")] == ["malformed"]
    assert kinds(question="Which?", response_format={"type": "json_object"}, answer='```json\n{"a": 1}\n```')
    assert not kinds(question="Which?", response_format={"type": "text"}, answer="It is 1.")


def test_a_schema_fetches_nothing(chat):
    (finding,) = reply_to({"$ref": f"{chat.url}/schema.json"}, "{}")
    assert "can't be applied" in finding.message
    assert chat.requests == []


def test_a_schema_that_would_take_for_ever_is_given_up(monkeypatch):
    monkeypatch.setattr("demur.signals.rules.schemas._BUDGET_S", 0.05)
    doubling = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(60)} | {"d60": {}}
    backtracking = {"properties": {"a": {"pattern": "^(a|aa)+$"}}}
    for schema in ({"$ref": "#/$defs/d0", "$defs": doubling}, backtracking):
        (finding,) = reply_to(schema, json.dumps({"a": "a" * 200 + "b"}))
        assert "TimeoutError" in finding.message


def test_a_broken_rule_stops_an_answer_at_any_threshold(start, checker):
    request = {"question": "Leave?", "context": NAMED, "answer": f"{LEAVE} [5]", "threshold": 0}
    decision = start(top=checker).call("/score", request)
    assert (decision["abstain"], decision["confidence"], decision["parts"][0]["confidence"]) == (True, 0, 0)


@pytest.mark.parametrize("citation", ["[7-9]", "【7†source】", "[Quelle 7]", "[doc7]"])
def test_a_source_that_does_not_exist_is_noticed_in_any_style(citation):
    assert set(kinds(question="Leave?", context=[LEAVE, SICK], answer=f"{LEAVE} {citation}")) == {"wrong_citation"}


def test_a_tools_numbered_results_bound_the_citations():
    messages = [user("Leave?"), {"role": "tool", "content": f"[1] {LEAVE}\n[2] {SICK}"}]
    assert [kinds(messages=messages, answer=f"{LEAVE} [{each}]") for each in (1, 7)] == [[], ["wrong_citation"]]


def test_an_image_excuses_no_citation():
    messages = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AA"}}]}]
    assert kinds(messages=messages, context=[LEAVE], answer=f"{LEAVE} [7]") == ["wrong_citation"]


@pytest.mark.parametrize(
    "prompt",
    [
        f"[Source 1] {SICK}\n[Source 2] {LEAVE}\n\nLeave?",
        f"Rule 1: Be brief.\nRule 2: Cite.\n\nDocument 1: {SICK}\nDocument 2: {LEAVE}\n\nLeave?",
        f'<doc id="1" page="2">{SICK}</doc>\n<doc id="2" page="1">{LEAVE}</doc>\nLeave?',
    ],
)
def test_other_numbers_in_a_prompt_name_no_source(prompt):
    found = [kinds(messages=[user(prompt)], answer=f"{LEAVE} [{number}]") for number in (2, 1)]
    assert found == [[], ["wrong_citation"]]


@pytest.mark.parametrize(
    "answer",
    [
        "The allowances are [25, 30] days.",
        "It is in days[0].",
        "Most take 25 [22-30] days.",
        "Click [Request Leave] to begin.",
        "Best regards, [Your Name]",
        f"{LEAVE} [Leave policy, Allowance]",
        f"{LEAVE} [1-2]",
        "See https://hr.example.com/leave?utm_source=chat.",
    ],
)
def test_ordinary_answers_break_no_rule(answer):
    assert kinds(question="Leave?", context=NAMED, answer=answer) == []


def test_passages_with_large_ids_are_cited_by_their_order_too():
    context = [{"id": 4711, "text": LEAVE}, {"id": 4712, "text": SICK}]
    found = [kinds(question="Leave?", context=context, answer=f"{LEAVE} [{number}]") for number in (1, 2)]
    assert found == [[], ["wrong_citation"]]


@pytest.mark.parametrize(
    ("source", "right", "wrong"),
    [
        (
            "请访问https://acme.cn/returns办理。",
            "请访问https://acme.cn/returns了解。",
            "请访问https://acme.cn/back了解。",
        ),
        ("https://acme.cn/帮助/退货", "请看https://acme.cn/帮助/退货了解。", "请看https://acme.cn/订单/退货了解。"),
        ("https://acme.cn/", "请访问https://acme.cn/了解。", "请访问https://acme.com/了解。"),
        ("订单A-1042已发货。", "您的订单A-1042在路上。", "您的订单A-1024在路上。"),
        ("邮箱是help@acme.cn。", "请写信给help@acme.cn。", "请写信给hilfe@acme.cn。"),
        (json.dumps("https://acme.de/München"), "See https://acme.de/M%C3%BCnchen.", "See https://acme.de/Münster."),
        ("Call 415-555-0132.", "Call (415) 555-0132, any time.", "Call 212-555-0132, any time."),
        ("Phone: 3312 3456", "Call +45 3312 3456.", "Call +45 3312 3465."),
        ("Order #AB9999, on ASP.NET", "Order #AB9999 is on ASP.NET/Core.", "It is order #AB1234."),
        ("https://a.com/p?id=1", "See https://a.com/p?id=1&utm_source=x.", "See https://a.com/p?utm_source=x&id=9."),
        ("See https://acme.com/start.", "Go to acme.com/start.", "Go to acme-returns.com/start."),
        (
            "It is 9F1C2B7E-AAAA-4BBB-8CCC-0123456789AB.",
            "Use 9f1c2b7e-aaaa-4bbb-8ccc-0123456789ab.",
            "Use 3fa85f64-5717-4562-b3fc-2c963f66afa6.",
        ),
    ],
)
def test_literals_are_found_however_they_are_written(source, right, wrong):
    assert [kinds(question="?", context=[source], answer=each) for each in (right, wrong)] == [[], ["unsupported"]]

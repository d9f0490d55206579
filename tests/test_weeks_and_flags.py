"""A claim's days, hours and amenities against a record's, by their words alone."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from demur.signals.grounding.evidence import Library
from demur.signals.grounding.weeks import Week, WeekMentions
from tests.test_grounding import case_of

DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
HOURS = dict.fromkeys(DAYS[1:5], "09:00-17:30") | {"Saturday": "10:00-14:00"}
LAYOUTS = {
    "record": json.dumps({"name": "The library", "hours": HOURS}),
    "table": "| Day | Hours |\n|---|---|\n" + "".join(f"| {day} | {hours} |\n" for day, hours in HOURS.items()),
    "prose": "We are open Tue–Fri from 9 am to 5.30 pm, and Saturdays from 10 am to 2 pm.",
    "hours first": "Opening times are 9am-5:30pm Tuesday through Friday and 10am-2pm on Saturday.",
}
INN = {
    "name": "The Bell",
    "RestaurantsTakeOut": True,
    "RestaurantsReservations": False,
    "BusinessParking": {"street": True, "garage": False},
    "WiFi": None,
}


def shown_by(claim, passage, *features):
    case = case_of(claim, [passage])
    ((exhibit,),) = Library(case).exhibits(case.parts)
    return {name for name in features if exhibit.words[name]}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("claim", "shown"),
    [
        ("It is open Tuesday to Friday from 9:00 AM to 5:30 PM.", {"agreeing_hours"}),
        ("It is open from 10 am to 2 pm on Saturdays, and is closed on Sundays and Mondays.", {"agreeing_hours"}),
        (
            "It is open Tuesday to Saturday, 9 am to 5:30 pm, except Saturday, when it closes at 2 pm.",
            set(),
        ),
        ("It is open Tuesday to Saturday from 9 am to 5:30 pm.", {"other_hours"}),
        ("It is open Tue-Fri 10:00-14:00 and Sat 10:00-14:00.", {"other_hours"}),
        ("It is open on Saturday from 10 pm to 2 am.", {"other_hours"}),
        ("It is open on weekdays from 9 am to 5:30 pm.", {"other_days"}),
        ("It is open seven days a week.", {"other_days"}),
        ("It is closed on Saturdays.", {"other_days"}),
        ("It is open daily except Sunday and Monday.", set()),
        ("It is not open on Sundays.", set()),
        ("It is open Tuesday to Saturday, usually from 9 am to 5:30 pm.", set()),
        ("It lends 5 to 10 books daily.", set()),
        ("It is open 9 a.m.–5:30 p.m. Tuesday–Friday and 10 a.m.–2 p.m. Saturday.", {"agreeing_hours"}),
        ("Saturday: 10am-2pm", {"agreeing_hours"}),
        ("It is open between 10 am and 2 pm on Saturday.", {"agreeing_hours"}),
        ("It is open every day from Tuesday to Saturday.", set()),
        ("We aren't open on Sundays.", set()),
        ("We are not open Tuesday to Friday 9am-5:30pm.", set()),
        ("We are closed on Friday, December 25.", set()),
        ("Your delivery is scheduled for Monday, 8am-12pm.", set()),
        ("If you ask on Friday, the refund arrives within 48 hours, by Sunday.", set()),
        ("It is open Tuesday to Friday 9am-5:30pm, and until 8pm on Thursdays.", set()),
        ("It is open Tuesday to Friday 9am-5:30pm, closed for lunch 12-1pm.", set()),
        ("It is open Tuesday to Friday 10am-2pm and Saturday 9am-5:30pm, closed Sunday.", {"other_hours"}),
    ],
)
def test_hours_are_compared_day_by_day(layout, claim, shown):
    assert shown_by(claim, LAYOUTS[layout], "agreeing_hours", "other_hours", "other_days") == shown


@pytest.mark.parametrize(
    ("more", "claim"),
    [
        ("The chat is available 24/7.", "The chat is open every day."),
        ("Saturday: 10-2", "We are open on Saturday from 10 am to 2 pm."),
        ("Saturday", "We are open on Saturday from 10 am to 2 pm."),
        ("On Thursdays we stay open until 8pm.", "We are open on Thursday from 9 am to 8 pm."),
        ("Saturday: 00:00-24:00", "We are open all day on Saturday."),
        ("York: Monday to Friday, 10:00-18:00.", "Leeds is open Monday to Friday from 10 am to 6 pm."),
        ("", "We are open Monday to Friday 9am-5pm PT."),
    ],
)
def test_hours_that_are_unread_or_ambiguous_count_neither_way(more, claim):
    assert Week(["Leeds: Monday to Friday, 9:00-17:00.", more]).mentions_in(claim) == WeekMentions()


@given(st.integers(0, 6), st.integers(2, 5), st.integers(0, 23), st.integers(1, 23))
def test_a_range_of_days_on_one_clock_is_its_days_on_the_other(first, more, opens, length):
    def on_a_twelve_hour_clock(hour):
        return f"{hour % 12 or 12} {'am' if hour % 24 < 12 else 'pm'}"

    def claim(days, closes):
        hours = f"{on_a_twelve_hour_clock(opens)} to {on_a_twelve_hour_clock(closes)}"
        return f"Open {DAYS[first]} to {DAYS[(first + days) % 7]}, {hours}."

    closes = opens + length
    week = Week(f"{DAYS[(first + step) % 7]}: {opens:02}:00-{closes % 24:02}:00" for step in range(more + 1))
    assert week.mentions_in(claim(more, closes)) == WeekMentions(agreeing=True)
    assert week.mentions_in(claim(more + 1, closes)).other_days
    assert not week.mentions_in(claim(more, closes + 1)).agreeing


@given(st.lists(st.sampled_from(["Mon", "frİday", "daily", "-", " to ", "9", ":30", "pm", "noon", "closed", " ", "٣"])))
def test_no_text_breaks_the_reading_of_a_week(pieces):
    found = Week(["Mon-Fri 9:00-17:00", "".join(pieces)]).mentions_in("".join(pieces))
    assert not (found.agreeing and (found.other_days or found.other_hours))


@pytest.mark.parametrize(
    ("claim", "shown"),
    [
        ("The restaurant is a family business.", set()),
        ("It offers takeout and does not accept reservations.", {"agreeing_flag"}),
        ("It has street parking only (no garage).", {"agreeing_flag"}),
        ("Although it has no garage, street parking is available.", {"agreeing_flag"}),
        ("Its Wi-Fi is not listed.", {"agreeing_flag"}),
        ("Take-out is not offered.", {"against_flag"}),
        ("It takes reservations.", {"against_flag"}),
        ("It has no Wi-Fi.", {"unknown_flag"}),
    ],
)
def test_a_field_is_named_by_its_own_word_and_denied_only_within_reach(claim, shown):
    assert shown_by(claim, json.dumps(INN), "agreeing_flag", "against_flag", "unknown_flag") == shown


@pytest.mark.parametrize(
    ("record", "claim"),
    [
        ({"delivered": False}, "Your order will be delivered on Friday."),
        ({"refunded": False}, "If you want a refund, write to the shop."),
        ({"two_factor_enabled": False}, "To enable two-factor, open Settings."),
        ({"in_stock": False}, "The mug is out of stock."),
        ({"refundable": False}, "The fare is non-refundable."),
        ({"smoking": False}, "Smoking is prohibited."),
        ({"no_smoking": True}, "No smoking is allowed."),
        ({"wifi": True}, "There is no charge for WiFi."),
        ({"wifi": True, "parking": False}, "It has WiFi and parking isn't available."),
        ({"paid": True, "discount": None}, "No discount was applied."),
    ],
)
def test_a_right_answer_is_not_against_its_record(record, claim):
    assert not shown_by(claim, json.dumps(record), "against_flag", "unknown_flag")

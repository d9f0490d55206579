"""Numbers are compared as values, with their signs, currencies and units."""

import pytest
from babel.numbers import format_decimal
from hypothesis import given
from hypothesis import strategies as st

from demur.cases.comparing import StatedValues
from demur.cases.measures import currencies_in
from demur.cases.values import values_in


def standings(said, source, language="en"):
    stated = StatedValues(values_in(source, language), currencies_in(source))
    return {stated.standing(each) for each in values_in(said)}


@pytest.mark.parametrize(
    ("said", "source"),
    [
        ("3.75%", "3,75 %"),
        ("2377.2", "£2,377.20"),
        ("1,500,000", "one and a half million"),
        ("half a million", "500k"),
        ("$1.5 million", "USD 1,500,000"),
        ("$41.7 billion", "41,712,000,000 dollars"),
        ("$5,363 million", "(Millions) 5,363"),
        ("€12,480.50", "EUR 12.480,50"),
        ("48,500", "48 500"),
        ("5 pm", "17:00"),
        ("9:30 a.m.", "09:30"),
        ("5-10 days", "between five and ten days"),
        ("5 million to 10 million", "5 to 10 million"),
        ("2 kg", "2000 g"),
        ("two weeks", "14 days"),
        ("3,150 yen", '"price": 3150, "currency": "JPY"'),
        ("240 pounds", "£240"),
        ("it fell by 7.4%", "−7.4%"),
        ("-370", "(370)"),
        ("order 17", "A-17"),
    ],
)
def test_one_value_in_two_spellings(said, source):
    assert standings(said, source) == {"stated"}


@pytest.mark.parametrize(
    ("said", "source"),
    [
        ("320 euros", "-320 euros"),
        ("-14 °C", "14 °C"),
        ("$320", "-$320"),
        ("$240", "£240"),
        ("$41.7 billion", "41.7 billion kroner"),
        ("$64.50", '"total": 64.5, "currency": "EUR"'),
        ("400 g", "400 mg"),
        ("30 weeks", "30 days"),
        ("20 °F", "20 °C"),
        ("5 miles", "5 km"),
        ("9 pm", "09:00"),
    ],
)
def test_the_same_number_with_another_sign_or_measure(said, source):
    assert standings(said, source) == {"altered"}


@pytest.mark.parametrize(
    ("said", "source"),
    [("500", "48 500"), ("1.25", "1.250,00"), ("5 million", "5 billion"), ("twelve", "eight"), ("4", "4.4")],
)
def test_another_value(said, source):
    assert standings(said, source) == {"absent"}


def test_number_words_are_read_in_the_texts_language():
    assert standings("30 days", "dreißig Tage", "de") == {"stated"}
    assert standings("30 weeks", "treinta días", "es") == {"altered"}


@given(st.integers(1, 10**10), st.sampled_from(["en", "de", "fr", "de_CH", "en_IN"]))
def test_a_sum_is_the_same_in_every_countrys_writing(cents, locale):
    written = format_decimal(cents / 100, locale=locale)
    assert standings(f"{cents / 100:.2f}", written) == {"stated"}
    assert standings(f"{cents / 100 + 1:.2f}", written) == {"absent"}


@given(st.text(st.sampled_from([*"0123456789.,:-− $%mkah", "\ud83d", "३"])) | st.text())
def test_any_text_states_its_own_values(text):
    assert standings(text, text) <= {"stated"}


@pytest.mark.parametrize(
    ("text", "size"), [("a quarter of a million", 250_000), ("three quarters of a million", 750_000)]
)
def test_quarters_of_a_scale(text, size):
    assert [each.readings[0][0] for each in values_in(text)] == [size]

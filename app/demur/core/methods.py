"""The names by which a configuration chooses how answers are scored. docs/methods.md explains each."""

from typing import Literal

MethodName = Literal[
    "linguistic",
    "surrogate",
    "tiebreak",
    "mixture",
    "sc_vanilla",
    "sc_hybrid",
    "sc_mixture",
    "logprobs",
    "logprobs_mixture",
]
# Which of a surrogate's probabilities counts: that of the answer scored, or that of its own top option.
Reading = Literal["answer", "top"]
# How a main model is asked to state its confidence.
StyleName = Literal["numeric", "percent", "words", "reasoning", "json"]

# Whether an answer must rest on its sources. `auto` says so where there is a context, or it draws on the prompt.
Grounded = Literal["auto", "always", "never"]

DEFAULT_SAMPLES = 5

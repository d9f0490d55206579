"""A checker: a model that says whether one text supports another. Nothing here imports PyTorch."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol

NO_HEAD = "none"


@dataclass(frozen=True)
class Encoder:
    """An NLI model. For a few, Demur has a head: a small network that reads inner states, and marks the wrong words.

    The earlier of the `layers` know which words of the premise a word goes with, and the later whether the two agree.
    """

    name: str
    revision: str = "main"
    head: str = NO_HEAD
    layers: tuple[int, ...] = (0,)
    shares_a_tokenizer_with: "Encoder | None" = None

    @property
    def has_a_head(self) -> bool:
        return self.head != NO_HEAD

    @property
    def head_file(self) -> Path:
        return Path(__file__).with_name("heads") / f"{self.head}.safetensors"


ENGLISH_ENCODER = Encoder(
    "MoritzLaurer/deberta-v3-base-zeroshot-v2.0", "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8", "english", (6, 8, 10)
)
MULTILINGUAL_ENCODER = Encoder(
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
    "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
    "multilingual",
    (6, 8, 10),
)
LARGE_ENCODER = Encoder(
    "MoritzLaurer/deberta-v3-large-zeroshot-v2.0",
    "cf44676c28ba7312e5c5f8f8d2c22b3e0c9cdae2",
    "large",
    (18, 20, 22),
    shares_a_tokenizer_with=ENGLISH_ENCODER,
)
DEFAULT_ENCODERS = (ENGLISH_ENCODER, LARGE_ENCODER, MULTILINGUAL_ENCODER)
# Those that can check an answer alone. The large one's head is only for a second look.
ENCODERS = {each.name: each for each in (ENGLISH_ENCODER, MULTILINGUAL_ENCODER)}
# It hands second looks to the large one, and what is not English to the multilingual one.
DEFAULT_CHECKER = ENGLISH_ENCODER.name
# Those in which the multilingual one was taught to infer: in XNLI, or in its publisher's translations.
MANY_LANGUAGES = tuple(
    "ar bg bn de el en es fa fr he hi id it ja ko mr nl pl ps pt ru sv sw ta th tr uk ur vi zh".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Pair:
    """The evidence, and the sentence that is judged by it."""

    premise: str
    hypothesis: str
    is_english: bool = True
    is_second_look: bool = False

    @property
    def encoder(self) -> Encoder:
        """The one that reads it in the default checker."""
        if not self.is_english:
            return MULTILINGUAL_ENCODER
        return LARGE_ENCODER if self.is_second_look else ENGLISH_ENCODER


@dataclass(frozen=True)
class Marking:
    """What a `head` makes of the hypothesis, in log-odds of being wrong: as a whole, and token by token.

    A token is its start, its end and its log-odds.
    """

    head: str
    whole: float
    tokens: tuple[tuple[int, int, float], ...]

    @property
    def worst(self) -> float:
        return max((log_odds for _, _, log_odds in self.tokens), default=self.whole)


@dataclass(frozen=True)
class Entailment:
    """Two probabilities. What they leave of 1 is the chance that the premise says neither.

    A model with only two labels and no head does not tell contradiction from silence: its `contradicts` is 0.
    """

    supports: float
    contradicts: float
    marking: Marking | None = None


class Checker(Protocol):
    async def judge(self, pairs: Sequence[Pair]) -> Sequence[Entailment]:
        """One result for each pair, in their order."""

    async def check(self) -> None:
        """Return when the checker is ready to judge, or raise the reason why it can't."""


def encoder_named(name: str) -> Encoder:
    """`name` is a model's on the Hugging Face hub, or a folder's."""
    return ENCODERS.get(name) or Encoder(name)


@cache
def heads_version() -> str:
    return hashlib.sha256(b"".join(each.head_file.read_bytes() for each in DEFAULT_ENCODERS)).hexdigest()[:8]

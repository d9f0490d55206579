"""Reduce a model's reply to plain lines of what it finally said."""

import json
import re
import unicodedata
from typing import NamedTuple

_THINKING = "think|thinking|thought|reasoning|scratchpad"
_THOUGHT_END = re.compile(rf"</(?i:{_THINKING})>|\[/(?i:think)\]|<\|channel\|>final<\|message\|>|<channel\|>")
_THOUGHT_START = re.compile(rf"<(?i:{_THINKING})>|\[(?i:think)\]|<\|channel\|>analysis|<\|channel>thought")
_BOX_TOKEN = re.compile(r"<\|(?:begin|end)_of_box\|>")
_END_TOKEN = re.compile(r"<\|(?!start|begin|im_start)[^<>\s]{1,30}\|>|</s>|<end_of_turn>|<eos>")
_TAGGED = re.compile(r"<(answer|final_answer|confidence)>([^<]{0,2000})</\1>", re.I)
_WORKED_EXAMPLE = re.compile(r"^Question: <(?:a|another) question>.*\n(?:.*\n){0,8}?Confidence:.*", re.M)

_MARKS = "*_`#>\\\u200b\ufeff"
_LATEX_STYLE = re.compile(r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]{0,200})\}")
_LINE_MARKUP = re.compile(r"^ {0,3}(?:```\w*|#{1,6} |> )", re.M)
# Each branch starts with a literal, which lets the engine skip ordinary text.
_INLINE_MARKUP = re.compile(
    r"""
    \*\*(?:(?<!\w..)|(?!\w))                                   # bold, but not 2**3
  | \*(?:(?<![\w*].)(?=[^\s*])|(?<=[^\s*].)(?![\w*]))          # italics, but not 2*3
  | __(?:(?<!\w..)(?!_)|(?<!_..)(?!\w))
  | \\(?:[()\[\]]|(?=%)) | ` | \u200b | \ufeff
    """,
    re.X,
)
_LOOKALIKES = dict(zip("‘’“”−⁄。", "''\"\"-/.", strict=True))
# Normalising is quadratic in a run of combining marks, so it goes by pieces, cut before an ASCII character if possible.
_PIECE = re.compile(r".{1,256}[^\x00-\x7f]{0,64}", re.S)

_BOLD_LINE = re.compile(r"\*\*((?:final )?answer[:：][^*\n]+)\*\*[ \t]*$", re.I | re.M)
_FRAME = re.compile(
    r"(?:^#{1,6} )?[*_]{0,2}(?:(?:final )?answer[*_]{0,2}(?:[:：][*_]{0,2}|$)|(?:confidence|certainty).*)", re.I | re.M
)
_JSON_START = re.compile(r'\{\s*"')
_WORD_BREAK = re.compile(r"_|(?<=[a-z])(?=[A-Z])")
_STATING_KEY = re.compile(r"answer|choice|option|confidence", re.I)
_EXPLAINING_KEY = re.compile(r"expla|reason|justif|rationale", re.I)


class Words(NamedTuple):
    text: str
    asides: str = ""  # the JSON fields that give neither an answer nor a confidence


def plain(text: str) -> str:
    """Drop typography and markup. Options get the same treatment, so that a reply can still quote one."""
    if not text.isascii():
        text = _PIECE.sub(lambda piece: unicodedata.normalize("NFKC", piece[0]), text)
        for lookalike, character in _LOOKALIKES.items():
            text = text.replace(lookalike, character)
    if any(mark in text for mark in _MARKS):
        text = _INLINE_MARKUP.sub("", _LINE_MARKUP.sub("", _LATEX_STYLE.sub(r"\1", text)))
    # The space is the only white space that is printable, and checking is much faster than splitting.
    if "  " not in text and text.replace("\n", "").isprintable():
        return text.replace(" \n", "\n").replace("\n ", "\n").strip()
    return "\n".join(" ".join(line.split()) for line in text.splitlines()).strip()


def spoken_part(reply: str) -> str:
    """The reply without its thinking or what follows an end token."""
    spoken = _THOUGHT_START.split(_THOUGHT_END.split(reply)[-1], maxsplit=1)[0]
    return _END_TOKEN.split(_BOX_TOKEN.sub("", spoken), maxsplit=1)[0].strip()


def final_words(spoken: str, *, free_text: bool) -> Words:
    """Write fields as labelled lines, and drop any echo of the prompt's examples.

    Free text goes back to the caller, so there only the labels and the confidence are made plain.
    """
    text, asides = _unfold_json(spoken)
    text = _TAGGED.sub(_labelled_line, text)
    if free_text:
        text = _BOLD_LINE.sub(r"\1", "\n".join(text.splitlines()))
        text = _FRAME.sub(lambda frame: plain(frame[0]), text)
    else:
        text = plain(text)
    return Words(_WORKED_EXAMPLE.sub("", text).strip(), asides)


def _labelled_line(tagged: re.Match[str]) -> str:
    return f"\n{tagged[1].replace('_', ' ')}: {tagged[2].strip()}\n"


def _unfold_json(text: str) -> Words:
    if not (start := _JSON_START.search(text)):
        return Words(text)
    try:
        fields, end = json.JSONDecoder().raw_decode(text, start.start())
    except (ValueError, RecursionError):
        return Words(text)
    lines: list[str] = []
    asides: list[str] = []
    for key, value in fields.items():
        if value is not None:
            states = _STATING_KEY.search(key) and not _EXPLAINING_KEY.search(key)
            (lines if states else asides).append(f"{_WORD_BREAK.sub(' ', key)}: {value}")
    # An object inside a line may be a free-text answer, or part of one.
    if not lines or text[: start.start()].rstrip(" *").lower().endswith("answer:"):
        return Words(text)
    before, after = text[: start.start()].rstrip().removesuffix("json"), text[end:].lstrip()
    return Words("\n".join([before.removesuffix("```"), *lines, after.removeprefix("```")]), "\n".join(asides))

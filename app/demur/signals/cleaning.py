"""Reduce a model's reply to plain lines of what it finally said."""

import json
import re
import unicodedata

_THINKING = "think|thinking|thought|reasoning|scratchpad"
_THOUGHT_END = re.compile(rf"</(?:{_THINKING})>|\[/THINK\]|<\|channel\|>final<\|message\|>", re.I)
_THOUGHT_START = re.compile(rf"<(?:{_THINKING})>|\[THINK\]|<\|channel\|>analysis", re.I)
_END_TOKEN = re.compile(r"<\|(?!start|begin|im_start)[^<>\s]{1,30}\|>|</s>|<end_of_turn>|<eos>")
_TAGGED = re.compile(r"<(answer|final_answer|confidence)>([^<]{0,2000})</\1>", re.I)
_LATEX_STYLE = re.compile(r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]{0,200})\}")
_MARKUP = re.compile(
    r"^ {0,3}(?:```\w*|#{1,6} |> )"  # fences, headings and quotations
    r"|(?<!\w)\*\*|\*\*(?!\w)|(?<![\w_])__(?!_)|(?<!_)__(?![\w_])|`"
    r"|(?<![\w*])\*(?=[^\s*])|(?<=[^\s*])\*(?![\w*])"
    r"|\\[()\[\]]|\\(?=%)|[\u200b\ufeff]",
    re.M,
)
_LOOKALIKES = str.maketrans("‘’“”−⁄。", "''\"\"-/.")
_FRAME = re.compile(
    r"(?:^#{1,6} )?[*_]{0,2}(?:(?:final )?answer[*_]{0,2}(?:[:：][*_]{0,2}|$)|(?:confidence|certainty).*)", re.I | re.M
)
_JSON_START = re.compile(r'\{\s*"')


def plain(text: str) -> str:
    """Drop typography and markup. Options get the same treatment, so that a reply can still quote one."""
    text = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES)
    text = _MARKUP.sub("", _LATEX_STYLE.sub(r"\1", text))
    return "\n".join(" ".join(line.split()) for line in text.splitlines()).strip()


def final_words(reply: str, *, free_text: bool) -> str:
    """The reply without its thinking or what follows an end token, with fields written as labelled lines.

    Free text goes back to the caller, so there only the labels and the confidence are made plain.
    """
    spoken = _THOUGHT_START.split(_THOUGHT_END.split(reply)[-1], maxsplit=1)[0]
    spoken = _END_TOKEN.split(spoken, maxsplit=1)[0]
    spoken = _TAGGED.sub(_labelled_line, _unfold_json(spoken))
    if not free_text:
        return plain(spoken)
    return _FRAME.sub(lambda frame: plain(frame[0]), "\n".join(spoken.splitlines())).strip()


def _labelled_line(tagged: re.Match[str]) -> str:
    return f"\n{tagged[1].replace('_', ' ')}: {tagged[2].strip()}\n"


def _unfold_json(text: str) -> str:
    if not (start := _JSON_START.search(text)):
        return text
    try:
        fields, end = json.JSONDecoder().raw_decode(text, start.start())
    except (ValueError, RecursionError):
        return text
    lines = [
        f"{key.replace('_', ' ')}: {value}"
        for key, value in fields.items()
        if re.search("answer|choice|option|confidence", key, re.I) and value is not None
    ]
    # An object inside a line may be a free-text answer, or part of one.
    if not lines or text[: start.start()].rstrip(" *").lower().endswith("answer:"):
        return text
    before, after = text[: start.start()].rstrip().removesuffix("json"), text[end:].lstrip()
    return "\n".join([before.removesuffix("```"), *lines, after.removeprefix("```")])

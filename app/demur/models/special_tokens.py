"""Keep a user's text from being read as a model's control tokens."""

import re
from collections.abc import Collection

# The shape of special tokens at large: <s>, <|im_end|>, <repo_name>, [INST]. Plenty of plain text has it too.
TOKEN_SHAPED = re.compile(r"<[^\s<>]{1,64}>|\[[^\s\[\]]{3,64}\]")

_CHAT_CONTROL = re.compile(
    r"<(?=[|｜][^\s<>]{1,64}>|/?s>|[be]os>|(?:start|end)_of_\w{1,20}>|/?think>|</?SYS>>)"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|THINK|TOOL_[A-Z]{1,20})\])"
)


def defuse(text: str) -> str:
    """Put a zero-width space into chat control tokens, for servers that take text and not token ids."""
    return _CHAT_CONTROL.sub("\\g<0>\u200b", text)


def cut_inside(text: str, tokens: Collection[str]) -> list[str]:
    """Split the text after the first character of each token, so that no piece spells one."""
    cuts = [match.start() + 1 for match in TOKEN_SHAPED.finditer(text) if match[0] in tokens]
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]

"""Drop the typography and the markup from a text."""

import re
import unicodedata

_MARKS = "*_`#>\\\u200b\ufeff"
_LATEX_STYLE = re.compile(r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]{0,200})\}")
_LINE_MARKUP = re.compile(r"^ {0,3}(?:```\w*|#{1,6} |> )", re.M)
# Each branch starts with a literal, which lets the engine skip ordinary text.
_INLINE_MARKUP = re.compile(
    r"""
    \*\*(?:(?<![a-zA-Z\d]..)|(?![a-zA-Z\d]))                   # bold, but not 2**3
  | \*(?:(?<![\w*].)(?=[^\s*])|(?<=[^\s*].)(?![\w*]))          # italics, but not 2*3
  | __(?:(?<!\w..)(?!_)|(?<!_..)(?!\w))
  | \\(?:[()\[\]]|(?=%)) | ` | \u200b | \ufeff
    """,
    re.X,
)
_LOOKALIKES = dict(zip("‘’“”「」−⁄。।،؛؟٫٪", '\'\'""""-/..,;?.%', strict=True))
# Full-width punctuation has its space built in.
_WIDE_PUNCTUATION = re.compile(r"[。；！？]|(?<!\d)[，：]|[，：](?!\d)")
# Normalising is quadratic in a run of combining marks, so it goes by pieces, cut before an ASCII character if possible.
_PIECE = re.compile(r".{1,256}[^\x00-\x7f]{0,64}", re.S)


def plain(text: str) -> str:
    """Options get the same treatment as replies, so that a reply can still quote one."""
    if not text.isascii():
        text = _WIDE_PUNCTUATION.sub(r"\g<0> ", text)
        text = _PIECE.sub(lambda piece: unicodedata.normalize("NFKC", piece[0]), text)
        for lookalike, character in _LOOKALIKES.items():
            text = text.replace(lookalike, character)
    if any(mark in text for mark in _MARKS):
        text = _INLINE_MARKUP.sub("", _LINE_MARKUP.sub("", _LATEX_STYLE.sub(r"\1", text)))
    # The space is the only white space that is printable, and checking is much faster than splitting.
    if "  " not in text and text.replace("\n", "").isprintable():
        return text.replace(" \n", "\n").replace("\n ", "\n").strip()
    return "\n".join(" ".join(line.split()) for line in text.splitlines()).strip()

"""Reading and writing users' files."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from demur.core.errors import InputError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(str(path), f"it can't be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}", 'it is not UTF-8 text: save it as "CSV UTF-8" or UTF-8') from None


def read_lines(path: Path) -> Iterator[str]:
    """One at a time, each with its end."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from file
    except (OSError, UnicodeDecodeError):
        read_text(path)  # which says what is wrong, and where
        raise


@contextmanager
def writing_whole(path: Path) -> Iterator[TextIO]:
    """Write UTF-8 text that takes the file's place when the block ends. If anything fails, the file stays as it was."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device, such as /dev/stdout, has nothing to keep
            with path.open("w", encoding="utf-8") as file:
                yield file
        else:
            with _draft_of(Path(os.path.realpath(path))) as file:
                yield file
    except OSError as error:
        raise InputError(str(path), f"it can't be written: {error.strerror}") from None


@contextmanager
def _draft_of(path: Path) -> Iterator[TextIO]:
    draft = path.with_name(f".demur-{secrets.token_hex(6)}.draft")
    try:
        with draft.open("x", encoding="utf-8") as file:
            if path.exists():
                path.open("a").close()  # a rename alone would replace a file that is marked read-only
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

"""Reading and writing users' files."""

from pathlib import Path

from demur.core.errors import InputError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(str(path), f"it can't be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}", 'it is not UTF-8 text: save it as "CSV UTF-8" or UTF-8') from None

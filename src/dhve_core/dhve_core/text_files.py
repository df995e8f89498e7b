"""The one place where a user's file becomes text."""

import io
import os
from collections.abc import Iterator
from pathlib import Path

from dhve_core.errors import InputError

# Code pages of one alphabet are hard to tell apart: with 1250, 1253 and 1254 among these, one in
# eight small Windows-1252 files was misread, and without them 2 of 267.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "cp949", "gb18030"),
)
_EXAMINED = 2**22
_BLOCK = 2**18


def _encoding(start: bytes) -> str | None:
    if start.isascii() and b"\0" not in start:
        return "utf-8"  # Nothing to tell apart, and the libraries cost every run 0.2 s and 30 MB.
    import chardet

    return chardet.detect(start, max_bytes=_EXAMINED, include_encodings=_ENCODINGS)["encoding"]


def _unmangled(text: str) -> str:
    """One stray byte makes UTF-8 pass for a code page, to every detector; ftfy undoes that."""
    import ftfy

    return ftfy.fix_encoding(text)


def open_text(path: Path, most_bytes: int, newline: str | None = None) -> io.TextIOWrapper:
    """Open a file in its own encoding, or raise `InputError`."""
    try:
        if (size := os.stat(path).st_size) > most_bytes:
            raise InputError(
                f"{path}: {size / 1e6:.4g} MB is larger than the limit of "
                f"{most_bytes / 1e6:.0f} MB; cut it or split it"
            )
        stream = io.BufferedReader(io.FileIO(path), _EXAMINED)
        start = stream.peek()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error)
        raise InputError(f"{path}: {reason.lower()}; check the path") from None
    if (encoding := _encoding(start)) is None:
        stream.close()
        raise InputError(f"{path}: not a text file; save it as plain text or CSV, in UTF-8")
    return io.TextIOWrapper(stream, encoding, errors="replace", newline=newline)


def text_blocks(stream: io.TextIOWrapper) -> Iterator[str]:
    """Yield an open file's text, many whole lines at a time, and close it."""
    with stream:
        while block := stream.read(_BLOCK):
            block += stream.readline(_BLOCK)
            yield block if block.isascii() else _unmangled(block)


def read_text(path: Path, most_bytes: int) -> str:
    """Return a file's text with plain line ends, or raise `InputError`."""
    return "".join(text_blocks(open_text(path, most_bytes)))

"""A text file, read a line at a time so that its size does not matter."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from think2.errors import UsageError
from think2.settings import decode_text, marked_encoding

MAX_LINE_CHARS = 200_000_000
FENCE = re.compile(r"```\w{0,10}")
"""What comes along when a table is copied from a chat."""
_FIX = "Save it as UTF-8, or name its encoding, such as --encoding cp1252 for Excel's plain CSV."


class TextFile:
    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        with path.open("rb") as file:
            self._encoding = marked_encoding(file.read(4)) or encoding or "utf-8"
        if "\0" in "".join(self.first_lines(1)):
            raise UsageError(f"{path} is not a text file, or is UTF-16 with no byte-order mark. {_FIX}")

    def __iter__(self) -> Iterator[str]:
        """Lines end at LF, CR or CRLF, all read as LF, and never at U+2028 and its kin."""
        try:
            with self.path.open(encoding=self._encoding) as file:
                while line := file.readline(MAX_LINE_CHARS + 1):
                    if len(line) > MAX_LINE_CHARS:
                        raise UsageError(f"{self.path} has a line of over {MAX_LINE_CHARS:,} characters. Split it.")
                    # Files that were joined end to end have byte-order marks inside.
                    yield line.lstrip("\ufeff")
        except UnicodeError:
            decode_text(self.path.read_bytes(), str(self.path), self._encoding, fix=_FIX)  # its error gives the place
            raise UsageError(f"{self.path} is not valid {self._encoding}. {_FIX}") from None

    def first_lines(self, count: int) -> list[str]:
        return list(islice((text for line in self if (text := line.strip()) and not FENCE.fullmatch(text)), count))

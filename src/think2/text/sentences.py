"""Split a text into sentences."""

import re
from collections.abc import Iterator

from sentencex import get_sentence_boundaries

Span = tuple[int, int]

MAX_SENTENCE_CHARS = 600
"""Text with no full stops, such as a table on one line, is cut into pieces of at most this length."""

# A line break, unless it only wraps a long line in the middle of a sentence.
_LINE_END = re.compile(r"\n(?!(?<=[^\n]{50}[^\n.!?:|]\n)[a-z])|\Z")
_LIST_NUMBER = re.compile(r"[\s#*>(-]{0,12}\d{1,3}\.[\s*]{0,12}")
_CLOSES_EMPHASIS = re.compile(r"(?<=\S)[*_]{1,3}(?:\s+|\Z)")
# The splitter cannot encode a lone surrogate, and may end a sentence at a line break.
_BLANKED = re.compile(r"[\ud800-\udfff\r\n]")


def sentence_spans(text: str) -> list[Span]:
    """The sentences and lines that hold more than white space. A line that was only wrapped is not cut."""
    return list(iter_sentence_spans(text))


def iter_sentence_spans(text: str) -> Iterator[Span]:
    start = 0
    for line_end in _LINE_END.finditer(text):
        if line_end[0] and _LIST_NUMBER.fullmatch(text, start, line_end.start()):
            continue
        while start < line_end.start():
            for end in _next_ends(text, start, line_end.start()):
                piece = text[start:end]
                if piece.strip():
                    yield end - len(piece.lstrip()), start + len(piece.rstrip())
                start = end
        start = line_end.end()


def sentence_end(text: str, start: int = 0) -> int:
    """The index just past the sentence or line that begins at `start`, however long it is."""
    while start < len(text):
        line, line_break, _ = text[start : start + MAX_SENTENCE_CHARS].partition("\n")
        # The point in `0.(3)` does not end a sentence.
        if end := next((end for end in _boundaries(line) if not "!" <= line[end - 1] <= "~"), 0):
            return start + len(line[:end].rstrip())
        if line_break or start + len(line) == len(text):
            return start + len(line) + len(line_break)
        start += line.rfind(" ", MAX_SENTENCE_CHARS // 2) + 1 or len(line)
    return len(text)


def _next_ends(text: str, start: int, line_end: int) -> list[int]:
    """Where the next sentences end. The splitter sees a bounded window, which keeps the cost linear."""
    window = text[start : min(line_end, start + MAX_SENTENCE_CHARS)]
    ends = [0]
    for end in _boundaries(window):
        if not _LIST_NUMBER.fullmatch(window, ends[-1], end):
            ends.append(end)
    if start + len(window) == line_end:
        ends.append(len(window))
    elif len(ends) == 1:
        ends.append(window.rfind(" ", len(window) // 2) + 1 or len(window))
    return [start + end for end in ends[1:]]


def _boundaries(window: str) -> Iterator[int]:
    """The offsets between sentences. Closing bold or italic marks stay with their sentence."""
    if window[:-1].replace(" ", "").isalnum():  # as in most marked answers
        return
    last = 0
    for boundary in get_sentence_boundaries("en", _BLANKED.sub(" ", window)):
        end = boundary["end_index"]
        end = closing.end() if (closing := _CLOSES_EMPHASIS.match(window, end)) else end
        if last < end < len(window):
            yield (last := end)

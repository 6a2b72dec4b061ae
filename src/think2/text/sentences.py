"""Split a text into sentences."""

import re

Span = tuple[int, int]

MAX_SENTENCE_CHARS = 600
"""Text with no full stops, such as a table on one line, is cut into pieces of about this length."""

_STOP = re.compile(
    r"""[.!?…](?:[.!?"”’')*_]{0,4}(?:[ ]?\[[^\[\]\n]{1,12}\]){0,6}(?=\s|\Z)|(?<=[a-z]{3}\.)(?=[A-Z][a-z]+[ ,]))"""
    r"|[。！？।؟][」』”）]?|\n"
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:Mrs?|Ms|Dr|Prof|St|Mt|Ft|Jr|Sr|Gen|Gov|Sen|Rep|Rev|Lt|Sgt|Capt|Col|Inc|Ltd|Co|Corp|Nr|Rs|Fig|Art|Abs"
    r"|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|vs?|approx|ca|bzw)"
    r"|\b[A-Z]|\.[a-z]|(?:^|\n)\W{0,4}\d\d?|\b(?:am|vom|zum|den|bis) \d\d?)\Z"
)
_WRAPPED_LINE = re.compile(r"(?<=[^\n]{50}[^\n.!?:|])\n(?=[a-z])")


def sentence_spans(text: str) -> list[Span]:
    """The sentences and lines that hold more than white space. A line that was only wrapped is not cut."""
    spans: list[Span] = []
    start = 0
    for stop in _STOP.finditer(text):
        at = stop.start()
        if stop[0] == "." and _ABBREVIATION.search(text, max(0, at - 8), at):
            continue
        if stop[0] == "." and text[at - 2 : at] == "No" and text[at + 2 : at + 3].isdigit():
            continue
        if not _WRAPPED_LINE.match(text, at):
            spans += _pieces(text, start, stop.end())
            start = stop.end()
    return spans + _pieces(text, start, len(text))


def trimmed(text: str, start: int, end: int) -> Span:
    piece = text[start:end]
    start += len(piece) - len(piece.lstrip())
    return start, start + len(piece.strip())


def _pieces(text: str, start: int, end: int) -> list[Span]:
    pieces = []
    while end - start > MAX_SENTENCE_CHARS:
        limit = start + MAX_SENTENCE_CHARS
        cut = text.rfind(" ", start + MAX_SENTENCE_CHARS // 2, limit) + 1 or limit
        pieces.append(trimmed(text, start, cut))
        start = cut
    return [(a, b) for a, b in (*pieces, trimmed(text, start, end)) if a < b]

"""Split an answer into sentences that may state a fact, using layout alone."""

import re
from dataclasses import dataclass

from think2.text.prose import without_code
from think2.text.sentences import sentence_spans

_LIST_MARK = re.compile(r"[-*+•>][ \t]+|[#*( ]*(?:\w{1,8} (?=\d\d?:))?\d\d?[.):]\**\s+")
_QUESTION_OR_HEADING = re.compile(r"\A#|[?？:：][*_]*\Z")
_CITATION_OR_LINK = re.compile(r"\[[^\[\]]{0,40}\]|【[^【】]{0,40}】|<(\w{1,12})>\d{1,3}</\1>|https?://\S+")


@dataclass(frozen=True, slots=True)
class Statement:
    start: int
    end: int
    text: str
    """`answer[start:end]`, with spaces in place of citation marks and links."""
    listed: bool
    """Whether it opens an item of a list."""


def split_statements(answer: str) -> list[Statement]:
    """Each sentence or list item, without its bullet or number. Code, questions and headings are left out."""
    prose = without_code(answer)
    statements = []
    for first, end in sentence_spans(prose):
        mark = _LIST_MARK.match(prose, first, end)
        start = mark.end() if mark else first
        text = _CITATION_OR_LINK.sub(lambda found: " " * len(found[0]), prose[start:end])
        if any(map(str.isalnum, text)) and not _QUESTION_OR_HEADING.search(text):
            statements.append(Statement(start, end, text, listed=mark is not None))
    return statements

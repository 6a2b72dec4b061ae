"""Shows a quote in its place: in its sentence, or in its row under the table's heading."""

from collections.abc import Sequence

from think2.markup import Mark, to_html
from think2.text.index import SourceIndex
from think2.text.sentences import sentence_spans

_CONTEXT_CHARS = 300


class Sources:
    def __init__(self, named_texts: Sequence[tuple[str, str]]) -> None:
        self._indexes = [(name, SourceIndex([text])) for name, text in named_texts]

    def quotations(self, quote: str) -> list[dict[str, str]]:
        """One for each passage that the quote's parts stand in, with those parts marked."""
        passages: dict[tuple[str, str], list[Mark]] = {}
        for words in quote.split(" … "):
            name, passage, marks = "The source", words, []
            for source, index in self._indexes:
                if span := index.locate_words(words):
                    name, (passage, start) = source, _passage(index.text, *span)
                    marks = [Mark(start, start + span[1] - span[0])]
                    break
            passages.setdefault((name, passage), []).extend(marks)
        return [{"source": name, "html": to_html(text, marks=marks)} for (name, text), marks in passages.items()]


def _passage(text: str, start: int, end: int) -> tuple[str, int]:
    """The passage around `text[start:end]`, and where those words start in it."""
    line = text.rfind("\n", 0, start) + 1
    if text.startswith("|", line):
        block = text[:line].rpartition("\n\n")[2].splitlines(keepends=True)
        heading = "".join([row for row in block if row.startswith("|")][:2])
        return heading + text[line:end] + text[end:].partition("\n")[0], len(heading) + start - line
    offset = max(0, start - _CONTEXT_CHARS)
    nearby, start, end = text[offset : end + _CONTEXT_CHARS], start - offset, end - offset
    bounds = [start, end, *(at for span in sentence_spans(nearby) if span[0] < end and start < span[1] for at in span)]
    return nearby[min(bounds) : max(bounds)], start - min(bounds)

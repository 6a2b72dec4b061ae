"""Tokens as HTML. Every tag is written here or in `maths`, and all text is escaped."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it.token import Token

MAX_CHARS = 250_000
"""A longer text is shown as it was written."""
_SYNTAX = re.compile(r"[\n\\$*_~@`\[]|://|^\W|^\d+[.)]")
_CELL_BREAK = re.compile(r"&lt;br ?/?&gt;", re.IGNORECASE)
# Control characters, halves of surrogate pairs, and the marks that reorder text on screen.
_INVISIBLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Mark(NamedTuple):
    """`text[start:end]` is highlighted, with `note` as its tooltip."""

    start: int
    end: int
    note: str = ""


def to_html(text: str, *, marks: Iterable[Mark] = (), links: bool = False, verbatim: bool = False) -> str:
    """One `<div class="markup">`. It holds no HTML of the text's own, fetches nothing, and loses no word.

    A web or e-mail address is a link. `links` also draws `[label](address)`, which hides its address.
    `verbatim` reads neither Markdown nor TeX.
    """
    from think2.markup.syntax import parser

    marks = [Mark(*mark) for mark in marks]
    body = None
    if not verbatim and len(text) <= MAX_CHARS and _SYNTAX.search(text):
        tokens = parser(links=links).parse(text.replace("\0", "\1"))
        body = _Writer(text, marks).write(tokens) if _is_whole(text, tokens) else None
    if body is None:
        body = f'<p class="verbatim">{_Writer(text, marks).text(text)}</p>'
    return f'<div class="markup" dir="auto">{_INVISIBLE.sub(_spelled_out, body)}</div>'


def _spelled_out(character: re.Match[str]) -> str:
    return f"\\u{ord(character[0]):04x}"


def _is_whole(text: str, tokens: Sequence["Token"]) -> bool:
    """Markdown drops surplus table cells and very deep nesting."""
    if not any(token.type == "table_open" or token.level > 15 for token in tokens):
        return True
    lost = Counter(text) - Counter("".join(token.content + token.info for token in tokens))
    return not any(letter.isalnum() for letter in lost)


class _Writer:
    """Tokens carry no offsets, but their texts stand in the source in order: a cursor finds each in turn."""

    def __init__(self, source: str, marks: Sequence[Mark]) -> None:
        self._source, self._marks, self._cursor = source, marks, 0
        self._address, self._in_table = "", False

    def write(self, tokens: Sequence["Token"]) -> str:
        return "".join(map(self._token, tokens))

    def _token(self, token: "Token") -> str:
        match token.type:
            case "inline":
                return self.write(token.children or ())
            case "text" | "text_special":
                html = self.text(token.content, "<br>")
                return _CELL_BREAK.sub("<br>", html) if self._in_table else html
            case "code_inline":
                return f"<code>{self.text(token.content)}</code>"
            case "fence":
                # Only a language's name is dropped from the opening line.
                opening = f"{token.info.strip()}\n" if " " in token.info.strip() else self._skip(token.info)
                return f"<pre><code>{self.text(opening + token.content.rstrip())}</code></pre>"
            case "formula":
                return self._formula(token)
            case "list_item_open" if token.info:
                return f'{self._skip(token.info)}<li value="{int(token.info)}">'
            case "bullet_list_open" if token.markup == "+":
                return '<ul class="plus">'
            case "link_open":
                self._address = str(token.attrs["href"])
                address = escape(self._address)
                return f'<a href="{address}" title="{address}" rel="noopener noreferrer nofollow" target="_blank">'
            case "link_close":
                return "</a>" if token.info == "auto" else f"{self._skip(self._address)}</a>"
            case "table_open" | "table_close":
                self._in_table = token.nesting > 0
                return '<div class="wide" tabindex="0"><table>' if self._in_table else "</table></div>"
        return "" if token.hidden else f"<{'/' if token.nesting < 0 else ''}{token.tag}>"

    def _formula(self, token: "Token") -> str:
        if not (mathml := token.meta["mathml"]):
            return self.text(token.content)
        spans = [self._find(line) for line in token.content.split("\n")] if self._marks else [(0, 0)]
        return self._marked(mathml, spans[0][0], spans[-1][1])

    def text(self, text: str, newline: str = "\n") -> str:
        if not self._marks:
            return escape(text, quote=False).replace("\n", newline)
        return newline.join(map(self._line, text.split("\n")))

    def _line(self, line: str) -> str:
        start, end = self._find(line)
        if start == end:
            return escape(line, quote=False)
        cuts = sorted({start, end, *(at for mark in self._marks for at in mark[:2] if start < at < end)})
        return "".join(self._marked(escape(line[a - start : b - start], quote=False), a, b) for a, b in pairwise(cuts))

    def _marked(self, html: str, start: int, end: int) -> str:
        notes = [mark.note for mark in self._marks if max(mark.start, start) < min(mark.end, end)]
        return f'<mark title="{escape(" ".join(notes))}">{html}</mark>' if notes else html

    def _find(self, piece: str) -> tuple[int, int]:
        # Only markup and indentation lie between two pieces, so a far match is another piece.
        start = self._source.find(piece, self._cursor, self._cursor + len(piece) + 2000)
        if start < 0:
            return self._cursor, self._cursor
        self._cursor = start + len(piece)
        return start, self._cursor

    def _skip(self, piece: str) -> str:
        self._find(piece)
        return ""

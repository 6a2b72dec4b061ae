"""Tokenize the arithmetic in prose, Markdown and LaTeX, in one pass."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from think2.text.numerals import NUMERAL, has_decimal_comma, is_ambiguous


class Kind(Enum):
    NUMBER = auto()
    OPERATOR = auto()  # + - * / ^
    POSTFIX = auto()  # % ! ² ³
    FUNCTION = auto()  # frac, binom, sqrt
    OPEN = auto()
    CLOSE = auto()
    EQUALS = auto()  # = ≈ is
    WORD = auto()
    UNIT = auto()  # words that only say what a number counts
    NOTE = auto()  # the inside of a calculator note, <<2*3=6>>
    OPAQUE = auto()  # maths that is not evaluated: a step next to it is skipped
    BREAK = auto()


@dataclass(slots=True)
class Token:
    kind: Kind
    text: str
    start: int
    end: int
    money: bool = False
    worded: bool = False  # an operator that was written as a word


_GROUP_SEPARATOR = r"(?:,(?:\\!)?|\{,\}|\\,|[\u202f\u2009])"
_PATTERN = re.compile(
    rf"""
    (?P<note><<[^<>\n]{{1,300}}>>)
  | (?P<code>`[^`\n]{{1,300}}`)
  | (?P<moment>\d++(?:(?>:\d++)++|/\d\d?/(?:19|20)\d\d\b|\ :\ (?=\d)) | \d{{4}}-\d\d-\d\d)
  | (?P<number>(?P<currency>(?:\\?\$|[€£¥₹])\ ?)?
        (?P<digits>\d++(?>(?:{_GROUP_SEPARATOR}|\.)\d++)*+(?:[eE][-+]?\d{{1,3}}\b)?
        | (?<![\w.)])\.\d++ | [½⅓⅔¼¾⅕⅛]))
  | (?P<short_fraction>\\[dt]?frac\ ?\d\d)
  | (?P<wrapper>\\(?:text(?:bf|it|rm)?|math(?:rm|bf|it)|boxed|mbox|fbox|bm)\ ?\{{)
  | (?P<display>\$\$|\\\[|\\\]|\\(?:begin|end)\{{[a-zA-Z*]{{1,20}}\}})
  | (?P<newline>(?:\r?\n|\\\\(?![a-zA-Z()\[\]$%])|\\n(?![a-z]))(?>\s|&|\\q?quad\b)*+)
  | (?P<ignored>[^\S\n]++|\\[,;:!\ ()$]|\\?\\(?:left|right|[bB]igg?[lr]?|displaystyle)(?![a-zA-Z])|[$€£¥₹&~]
        | °[CF]?|\^\{{?\\circ\}}?)
  | (?P<stars>\*\*)
  | (?P<phrase>(?:divided|multiplied)\ by\b|is\ equal\ to\b|per\ ?cent\b)
  | (?P<word>[^\W\d_²³½⅓⅔¼¾⅕⅛]++(?>['’-][^\W\d_]{{2,}}+|['’][^\W\d_]?)*+)
  | (?P<symbol>\\{{1,2}}[a-zA-Z]++|\\%|[=!<>]=++|=>|->|\.{{2,}}+|(?s:.))
    """,
    re.VERBOSE,
)
_MEANINGS = {
    spelling: (kind, meaning)
    for kind, meaning, spellings in [
        (Kind.OPERATOR, "+", ["+", "plus"]),
        (Kind.OPERATOR, "-", ["-", "−", "–", "minus"]),
        (Kind.OPERATOR, "*", ["*", "×", "·", "⋅", "∗", r"\times", r"\cdot", r"\ast", "multiplied by"]),
        (Kind.OPERATOR, "/", ["/", "⁄"]),
        (Kind.OPERATOR, "÷", ["÷", r"\div", "divided by"]),
        (Kind.OPERATOR, "^", ["^"]),
        (Kind.POSTFIX, "%", ["%", r"\%", "percent", "per cent"]),
        (Kind.POSTFIX, "!", ["!"]),
        (Kind.POSTFIX, "²", ["²"]),
        (Kind.POSTFIX, "³", ["³"]),
        (Kind.FUNCTION, "frac", [r"\frac", r"\dfrac", r"\tfrac"]),
        (Kind.FUNCTION, "binom", [r"\binom", r"\dbinom", r"\tbinom"]),
        (Kind.FUNCTION, "sqrt", [r"\sqrt", "√", "sqrt"]),
        (Kind.OPEN, "(", ["(", "["]),
        (Kind.CLOSE, ")", [")", "]"]),
        (Kind.EQUALS, "=", ["=", "equals", "is equal to"]),
        (Kind.EQUALS, "≈", ["≈", r"\approx"]),
        (Kind.BREAK, "", [*'.,;:?"“”—•#→⇒✓✅', "=>", "->", r"\quad", r"\qquad", r"\implies", r"\Rightarrow"]),
    ]
    for spelling in spellings
}
_VULGAR_FRACTIONS = {"½": "12", "⅓": "13", "⅔": "23", "¼": "14", "¾": "34", "⅕": "15", "⅛": "18"}
_CLOSING_DOLLAR = re.compile(r"(?>\\\$|[^$\n]){1,300}+\$(?!\d)(?! \d)")
_CONTINUATION = re.compile(r"[=+×÷≈]|\\(?:times|cdot|div|approx|pmod)\b")
# "Total cost = 3 * 4", then "Total cost = 12". A name in lower case alone may be a variable that is assigned again.
_RESTATED = re.compile(
    r"^(?P<name>[ \t*-]{0,8}+(?:[A-Z][a-z]{2}|[a-z]{2,20} [a-z])[^=\n]{0,80}+)="
    r"(?=[^=\n]{0,200}?[\d)%] ?[-+*/×÷x])[^=\n]{1,200}+(?=(?P<again>\n(?P=name))=)",
    re.MULTILINE,
)
_TABLE_ROW = re.compile(r"^[ \t]*+\| .*\|[ \t\r]*+$", re.MULTILINE)
_CELL_BORDER = re.compile(r"(?<!\S)\|(?!\S)")
_POWER_STARS = re.compile(r"(?<=[\d)])\*\*(?=[\d(-])|(?<=[\d)] )\*\*(?= [\d(-])")
_FENCE = re.compile(r"^[ \t]*+(?:`{3,}+|~{3,}+)[ \t]*+(\w*+)[^`\n]*+$", re.MULTILINE)
# Models asked for JSON put their reasoning inside a fence.
_PROSE_FENCES = {"json", "latex", "tex", "math", "markdown", "md"}


def prose_spans(text: str) -> Iterator[tuple[int, int]]:
    """The spans outside code blocks. Code is skipped because there `=` is assignment and `^` is not a power."""
    start, language = 0, None
    for fence in _FENCE.finditer(text):
        if language is None or language in _PROSE_FENCES:
            yield start, fence.start()
        start, language = fence.end(), fence[1].lower() if language is None else None
    if language is None or language in _PROSE_FENCES:
        yield start, len(text)


def clauses(text: str, start: int, end: int) -> Iterator[list[Token]]:
    """The runs of tokens between punctuation marks and line ends."""
    clause: list[Token] = []
    for token in _tokens(text, start, end):
        if token.kind is not Kind.BREAK:
            clause.append(token)
        elif clause:
            yield clause
            clause = []
    if clause:
        yield clause


def _plain_digits(written: str) -> str | None:
    """The number without separators. `None` for a code such as 007, a list, or what may have a decimal comma."""
    if written[0] == "0" and written[1:2].isdigit():
        return None
    if written.isdigit():
        return written
    numeral = NUMERAL.fullmatch(re.sub(_GROUP_SEPARATOR, ",", written))
    if not numeral or has_decimal_comma(numeral) or (is_ambiguous(numeral) and "." in written and written[-1] == "0"):
        return None
    return numeral[0].replace(",", "")


def _tokens(text: str, start: int, end: int) -> Iterator[Token]:
    braces: list[bool] = []  # for each open brace, whether it only wraps its content, as \text{ does
    in_display = False
    last = Token(Kind.BREAK, "", start, start)
    resumes_at = dict(match.span("again") for match in _RESTATED.finditer(text, start, end))
    rows = _TABLE_ROW.finditer(text, start, end)
    borders = {border.start() for row in rows for border in _CELL_BORDER.finditer(text, *row.span())}
    skip_to = start
    for match in _PATTERN.finditer(text, start, end):
        group, spelling, (begin, stop) = match.lastgroup, match[0], match.span()
        kind, meaning, money = Kind.OPAQUE, spelling, False
        if group == "newline":
            skip_to = resumes_at.get(begin + spelling.startswith("\r"), skip_to)
        if group == "ignored" or stop <= skip_to:
            continue
        if group == "wrapper":
            braces.append(True)
            continue
        if group == "short_fraction" or match["digits"] in _VULGAR_FRACTIONS:
            yield Token(Kind.FUNCTION, "frac", begin, stop)
            for digit in _VULGAR_FRACTIONS.get(spelling[-1], spelling[-2:]):
                yield Token(Kind.OPEN, "{", begin, stop)
                yield Token(Kind.NUMBER, digit, begin, stop)
                yield (last := Token(Kind.CLOSE, "}", begin, stop))
            continue
        if group == "number":
            digits = _plain_digits(match["digits"])
            kind, meaning = (Kind.NUMBER, digits) if digits else (Kind.OPAQUE, spelling)
            closing = _CLOSING_DOLLAR.match(text, begin + 1) if spelling[0] == "$" else None
            opens_math = closing and closing[0][-2].isspace() == spelling[1].isspace()
            money = bool(match["currency"]) and not opens_math
            begin = begin if money else match.start("digits")
        elif group == "note":
            kind = Kind.NOTE
        elif group == "display":
            in_display = not in_display if spelling == "$$" else spelling.startswith((r"\[", r"\begin"))
            if _CONTINUATION.match(text[stop : stop + 20].lstrip(" \n&")):
                continue
            kind = Kind.BREAK
        elif group == "newline":
            unfinished = (
                last.kind is Kind.OPERATOR or (in_display and last.kind is Kind.EQUALS) or last.text[:1] == "\\"
            )
            goes_on = (
                in_display and text.startswith("-", stop) and (spelling[0] != "\\" or text[stop + 1 : stop + 2] == " ")
            )
            if unfinished or goes_on or _CONTINUATION.match(text, stop):
                continue
            in_display = in_display and spelling.count("\n") < 2
            kind = Kind.BREAK
        elif group == "stars":
            if not _POWER_STARS.match(text, begin):
                continue
            kind, meaning = Kind.OPERATOR, "^"
        elif begin in borders:  # elsewhere a bar is an absolute value
            kind = Kind.BREAK
        elif spelling == "{":
            braces.append(False)
            kind = Kind.OPEN
        elif spelling == "}":
            if braces and braces.pop():
                continue
            kind = Kind.CLOSE
        elif known := _MEANINGS.get(spelling.replace("\\\\", "\\")):
            kind, meaning = known
        elif group == "word":
            kind = Kind.WORD
        yield (last := Token(kind, meaning, begin, stop, money, worded=spelling[0].isalpha()))

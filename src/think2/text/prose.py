"""Sentence and markup helpers shared by all kinds of answer."""

import re
from enum import Enum
from typing import Final, TypeAlias

from think2.text.sentences import sentence_end
from think2.text.tables import WORD_END, WORD_START, any_of, table


class Undecided(Enum):
    UNDECIDED = "undecided"


UNDECIDED: Final = Undecided.UNDECIDED
Extracted: TypeAlias = str | Undecided | None
"""A value; `UNDECIDED` for several values or a refusal, which cancels earlier answers; `None` if nothing was said."""

MAX_STATEMENT_CHARS = 2_000
"""How much of a sentence is searched for a number, a letter or a formula."""

REFUSAL = re.compile(
    r"(?:\bcannot|\bcan not|\bcould not|\b(?:can|couldn)['’]t|\bunable to|\b(?:impossible|not possible|no way) to)"
    r" (?:\w+ ){0,2}(?:tell|say|know|determine|answer|calculate|compute|solve|find|provide|give|decide|help)"
    r"|\b(?:I|we) (?:really )?(?:do not|don['’]t) know|\b(?:unsure|no idea)\b"
    r"|\bnot (?:sure|certain|clear (?:which|what|how))\b"
    r"|(?:\bnot|n['’]t) (?:\w+ )?(?:enough|sufficient) (?:info|data)|\binsufficient (?:info|data)|\bneed more info"
    r"|^\W*(?:unknown|unclear|undetermined|indeterminate)\W*$",
    re.IGNORECASE,
)
ALTERNATIVE = (
    rf"(?:or|and/or|{any_of(table('markers')['alternatives'])})"
    r"(?:,? (?:maybe|perhaps|possibly|else|even|rather|it (?:could|may|might) be),?)?"
)
UNSPACED_ALTERNATIVE = any_of(table("markers")["unspaced_alternatives"])
NEGATION = rf"{WORD_START}{any_of(table('markers')['negations'])}{WORD_END}"
MATHS_IN_DOLLARS = r"\$\$|(?<!\\)\$(?=\S)((?:\\\$|[^$\n])*?[^\s\\])\$(?!\d)"
"""Matches a formula between dollar signs, but not the text between two prices."""
CONCLUDING = re.compile(r"\W*(?:therefore|thus|hence|so|in (?:total|all|conclusion|summary)|overall)\b", re.IGNORECASE)
CODE_BLOCK = re.compile(r"^[ ]{0,3}```.*?(?:\n[ ]{0,3}```|\Z)", re.MULTILINE | re.DOTALL)

_PLACEHOLDER = re.compile(
    r"[<\[{(]*\s*(?:(?:your|the|insert|final|correct)[ _]){0,3}"
    r"(?:number|answer|value|result|output|letter|expression|integer|option(?:[ _](?:key|letter))?|choice|text)"
    r"(?:[ _](?:goes )?here)?\s*[>\]})]+|\{\s*\}|\[\s*\]|[<\[{(]*(?:\.\.\.|…|\\[lc]?dots|_{2,}|\?+|(?-i:X))[>\]})]*"
    r"|<[a-z]+(?:[ _][a-z]+){1,8}>|your (?:final )?answer(?: here)?",
    re.IGNORECASE,
)
_AFTERTHOUGHT = re.compile(
    r"\W*(?:(?:my |overall |final )?(?:confidence|certainty)\b|I(?: am|['’]m) (?:\S+ ){0,2}(?:confident|sure)\b"
    r"|(?:I )?hope (?:this|that|it)|(?:please )?let me know|feel free|(?:please )?note\b|if you (?:have|need))",
    re.IGNORECASE,
)
_TEXT_COMMAND = re.compile(r"\\(?:text(?:bf|it|rm|tt|normal)?|math(?:bf|rm|it)|mbox|boldsymbol)\s?\{([^{}]*)\}")
_DELIMITERS = re.compile(r"\\[()\[\]]|\*\*+|`+|</?(?:b|strong|em|p)>")


def is_placeholder(text: str) -> bool:
    """Whether the text is a placeholder from the prompt, echoed instead of filled in."""
    text = text.strip(" \n*`$\"'“”")
    return len(text) < 80 and any(_PLACEHOLDER.fullmatch(form) for form in (text, text.rstrip(".*`$\"'”")))


def first_sentence(text: str) -> str:
    """The first sentence, and the next if it only offers an alternative."""
    end = sentence_end(text)
    if text[end : end + 4].casefold() in (" or ", " or,"):
        return f"{text[:end].rstrip('.?')} o{text[end + 2 : sentence_end(text, end)]}".strip()
    return text[:end].strip()


def overruns(text: str, limit: int = MAX_STATEMENT_CHARS) -> bool:
    """Whether the first sentence goes past the limit, so that only a part of it would be read."""
    return len(text) > limit and sentence_end(text[: limit + 1]) > limit


def closing_sentences(reply: str) -> list[str]:
    """The last few sentences, last first, without pleasantries and statements of confidence."""
    tail, sentences, position = reply[-MAX_STATEMENT_CHARS:], [], 0
    while position < len(tail):
        end = sentence_end(tail, position)
        sentences.append(tail[position:end].strip())
        position = end
    if len(reply) > len(tail):
        del sentences[0]
    return [s for s in reversed(sentences) if re.search(r"\w", s) and not _AFTERTHOUGHT.match(s)][:4]


def without_code(text: str) -> str:
    """The text with line breaks in place of its fenced code. Character positions do not change."""
    return CODE_BLOCK.sub(lambda block: "\n" * len(block[0]), text)


def without_markup(text: str) -> str:
    """Drop bold, code spans, maths brackets and LaTeX's font commands, and keep what they hold."""
    for _ in range(2):
        text = _TEXT_COMMAND.sub(r"\1", text)
    return _DELIMITERS.sub("", text)

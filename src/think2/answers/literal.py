"""Answers that are a Python value. Nothing here runs code."""

import ast
import re
from collections.abc import Hashable
from typing import Any

from think2.answers.markers import MAX_ANSWER_CHARS, Mark
from think2.answers.python_source import parse_python
from think2.text.prose import (
    ALTERNATIVE,
    REFUSAL,
    UNDECIDED,
    Extracted,
    closing_sentences,
    first_sentence,
    is_placeholder,
)

_STRING = r"""[bBrRuU]?(?:'(?>[^'\\\n]|\\.)*+'|"(?>[^"\\\n]|\\.)*+")"""
_ATOM = re.compile(rf"{_STRING}|[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?|True|False|None|set\(\)")
_BRACKET = re.compile(rf"""{_STRING}|[\[\](){{}}'"]""")
_FENCE = re.compile(r"```(?:[\w+]*[ \t]*\n)?(.*?)(?:```|\Z)", re.DOTALL)
_DESCRIPTION = re.compile(
    r"(?:(?:therefore|thus|simply|just|still|indeed),? )?"
    r"(?:(?:the|an?) (?:\w+ )?(?:string|list|tuple|dict|dictionary|set|integer|number|value|boolean)[:,]?\s+)?"
)
_CALL = re.compile(r"(?:assert )?\w+\(.*\) *(?:==|->|=>|# ?(?:Output:|=>)?) *")
_ENDS = re.compile(
    r"[*`$]*(?:\\\))?(?:[.,;!]?[ \t]*(?:\n|\Z)|[.;] |,? (?:because|since|as|which|when|for|and)\b| [(#])"
)
_ANOTHER = re.compile(rf"[*`]*,? \(?{ALTERNATIVE} [*`]*[-\d'\"\[({{TFN]")
_OPERATION = re.compile(r" [+*%] [-\d'\"\[({]")
_RETURNS = re.compile(r"\b(?:returns?|returned is|result (?:is|will be|would be)|evaluates to|outputs|prints)\b:?\s*")


def key(text: str) -> Hashable | None:
    """A key that is equal for literals of equal value and type, or `None` if the text is not a literal."""
    tree = parse_python(text.strip()) if len(text) <= MAX_ANSWER_CHARS else None
    if tree is None or len(tree.body) != 1 or not isinstance(tree.body[0], ast.Expr):
        return None
    try:
        return _typed(ast.literal_eval(tree.body[0].value))
    except (ValueError, TypeError, RecursionError, OverflowError):
        return None


def _typed(value: Any) -> Hashable:
    if value is Ellipsis:
        raise ValueError("an ellipsis stands for something left out")
    if isinstance(value, dict):
        return dict, frozenset((_typed(name), _typed(item)) for name, item in value.items())
    if isinstance(value, set):
        return set, frozenset(map(_typed, value))
    if isinstance(value, list | tuple):
        return type(value), tuple(map(_typed, value))
    return type(value).__name__, value


def read_mark(mark: Mark) -> Extracted:
    text = mark.text
    if mark.enclosed:
        # JSON turns the \n of a quoted string into a line break.
        for form in (text.strip(), text.strip().replace("\n", "\\n")):
            if key(form):
                return form
    if reading := _opening_literal(text, whole=mark.enclosed):
        return reading
    if mark.enclosed:
        return re.sub(r"\A\\text(?:tt)?\{(.*)\}\Z", r"\1", text) or None
    span = re.match(r"`([^`\n]+)`|\*\*([^*\n]+)\*\*|\{([^{}\n]+)\}", text) or _FENCE.match(text)
    bare = span[span.lastindex or 0].strip() if span else first_sentence(text).removesuffix(".")
    if REFUSAL.search(bare):
        return UNDECIDED
    if not span and (bare.endswith(":") or re.match(r"(?:an?|the|not|\w+ed (?:by|as|from)) ", bare)) and not mark.final:
        return None
    return bare or None


def read_unmarked(reply: str) -> Extracted:
    """The literal that the reply consists of, ends with, or says that the function returns."""
    reply = reply.strip()
    if key(reply):
        return reply
    if reply.endswith("```") and (blocks := _FENCE.findall(reply)):
        block = blocks[-1].strip()
        return block if key(block) else _opening_literal(block.rpartition("\n")[2], whole=True)
    for sentence in closing_sentences(reply)[:1]:
        if REFUSAL.search(sentence) or sentence.endswith("?"):
            return None
        if verbs := list(_RETURNS.finditer(sentence)):
            return _opening_literal(sentence[verbs[-1].end() :], whole=False)
    if reading := _opening_literal(reply.rpartition("\n")[2], whole=True):
        return reading
    return reply if re.fullmatch(r"\S{1,200}", reply) and not is_placeholder(reply) else None


def _opening_literal(text: str, *, whole: bool) -> Extracted:
    """The literal that the text starts with, past any fence, description or `f(x) ==`."""
    text = text.strip()
    if described := _DESCRIPTION.match(text):
        text = text[described.end() :]
    if re.match(r"(?:an|the) empty (string|list|dict|tuple)", text):
        return {"s": "''", "l": "[]", "d": "{}", "t": "()"}[text.split()[2][0]]
    if fenced := _FENCE.match(text):
        text = fenced[1].strip()
    text = re.sub(r"\A(?:[*`]+|\$(?!\$)|\\\(){1,2} ?", "", text)
    if call := _CALL.match(text[:2_000]):
        text = text[call.end() :]
    if text.startswith(("“", "‘")):
        text = text.translate(str.maketrans("“”‘’", "\"\"''"))
    line = text.partition("\n")[0].strip()
    if "," in line and key(line.removesuffix(".")) and not line.endswith(","):
        return line.removesuffix(".")
    length = _literal_length(text)
    value, rest = text[:length], text[length:]
    if value.startswith("{") and not key(value):
        value = value[1:-1].strip()  # Braces echoed from a prompt, round a list or a dictionary.
    if not key(value):
        return None
    if _ANOTHER.match(rest):
        return UNDECIDED
    if _OPERATION.match(rest):
        return None
    if whole:
        return None if rest.strip("*`$. \n") else value
    # "12 apples" is an unquoted string, but what follows a closing quote or bracket is commentary.
    return value if _ENDS.match(rest) or (not value[-1].isalnum() and rest[:1] in " ,*`") else None


def _literal_length(text: str) -> int:
    if atom := _ATOM.match(text):
        return atom.end()
    if not text.startswith(("[", "(", "{")):
        return 0
    depth = 0
    for token in _BRACKET.finditer(text):
        if token[0] in "'\"":
            break
        depth += (token[0] in "[({") - (token[0] in "])}")
        if depth == 0:
            return token.end()
    return 0


def _matches_strictly(value: str, gold: str) -> bool:
    wanted = key(gold)
    if wanted is None:
        return False
    value = value.strip()
    return key(value) == wanted or (value[:1] + value[-1:] == "{}" and key(value[1:-1]) == wanted)


def matched_unquoted(value: str, gold: str) -> bool:
    """Whether the value is right only if read as a string that lacks its quotes."""
    return key(gold) == ("str", value) and key(value) is None


def matches(value: str, gold: str) -> bool:
    return _matches_strictly(value, gold) or matched_unquoted(value, gold)


def same(first: str, second: str) -> bool:
    return (key(first) or ("str", first)) == (key(second) or ("str", second))

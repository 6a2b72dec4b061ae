"""What our prompts add to a reply, and whether the caller wants more than the answer without it."""

import re

from think2.answers.calculation import calculate
from think2.answers.phases import PhaseStream, split_phases
from think2.models.base import message_text
from think2.reasoning.language import is_english
from think2.reasoning.records.query import Query
from think2.reasoning.records.trace import Answer

_EDGE = 1500
_MARKED = re.compile(r"final answer|the output is|\\boxed", re.IGNORECASE)
_MARKER = re.compile(r"(?:\b(?:the )?final answer(?: is\b|(?=[*_]{0,2}:))|\bthe output is\b):?[ \t]{0,4}", re.I)
_LABEL = re.compile(r"\bFinal answer:(?=[*_]{0,2}\s{0,9}[^\s*_])[*_]{0,2}")
_FORM_ASKED = re.compile(
    r"\b(?:(?:reply|respond|answer|write|give|put|return|output)\w{0,3} (?:\w+ ){0,3}(?:with|in|as|only|using|like)\b"
    r"|(?:your|the) (?:reply|response|answer|output|reasoning|work|working|steps)\b|final answer|format|json\b"
    r"|step.by.step|explain|justify|show (?:me |the |all )|in (?:one|a|two|three|a few|\d+) (?:\w+ )?(?:word|sentence)"
    r"|(?:and|also|then) (?:why|describe|tell|say)\b|(?:include|add|give) (?:\w+ ){0,3}(?:example|instruction|note)s?\b"
    r"|in (?-i:[A-Z][a-z]+(?:ish|ese|ian|an|ch|ic))\b)|\bANSWER:|####",
    re.IGNORECASE,
)


def wants_own_form(query: Query) -> bool:
    """Whether the caller has instructions, a conversation or a language that the reply must follow."""
    question = query.question
    edges = question if len(question) <= 2 * _EDGE else f"{question[:_EDGE]}\n{question[-_EDGE:]}"
    return query.has_context or not is_english(question) or bool(_FORM_ASKED.search(edges))


def needs_writing(query: Query, strategy: str) -> bool:
    """Whether the caller may want more, or other, than the bare answer."""
    if query.schema or query.verbatim:
        return True
    if query.form == "open":
        return False
    if query.prompt_set != "general":  # a benchmark is scored on its answers
        return query.has_context and query.prompt_set != "correctbench"
    if query.form != "short" or wants_own_form(query):
        return True
    if strategy != "auto":  # whoever names a strategy is measuring it, or building on its answer
        return False
    # A text's value is cut down so that it can be compared: "Yes", "a French emperor", a summary of a recipe.
    # A number that is recalled, not worked out from the question's own figures, means little without its unit.
    is_recalled = query.kind == "number" and not query.has_figures
    return (query.kind == "text" or is_recalled) and calculate(query.question) is None


def reply_of(query: Query, answer: Answer) -> str:
    """What an application shows: the reply that was written for it, or else the answer without our scaffolding."""
    text = answer.text
    if answer.trace.reply_call is not None or answer.status == "abstained":
        return text
    if answer.value is not None and query.kind == "code":
        return f"```python\n{answer.value}\n```"
    if answer.value is not None and (_MARKED.search(text) or _has_phases(text)):
        return answer.bare or answer.value
    if query.form != "short" and (labels := list(_LABEL.finditer(text))):
        return text[labels[-1].end() :].strip()
    return _without_headings(text)


def without_scaffolding(query: Query, text: str) -> str:
    """Working without its headings and answer markers, unless the caller asked for the like."""
    said = " ".join(message_text(message) for message in query.messages).lower()
    if "planning" not in said:
        text = _without_headings(text)
    return text if "final answer" in said or "the output is" in said else _MARKER.sub("", text)


def _has_phases(text: str) -> bool:
    return len(split_phases(text)) > 1


def _without_headings(text: str) -> str:
    if not _has_phases(text):
        return text
    stream = PhaseStream()
    return "".join(piece for piece, _, is_heading in stream.feed(text) + stream.flush() if not is_heading).strip()

"""How `auto` puts a question, and what it makes of one whose wording gave no sign. The draft then shows it."""

import re
from dataclasses import replace
from typing import Literal

from think2.answers.numerals import FIGURE
from think2.answers.quantities import read_quantity
from think2.models.base import message_text
from think2.reasoning.infer import kind_by_wording
from think2.reasoning.language import is_english
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Call
from think2.reasoning.setup import Setup

Style = Literal["working", "reply", "marked reply"]
"""`working` is reasoning under our prompts. A `reply` is written under the caller's own messages, and is delivered as
it is. A `marked reply` also names its short answer on a last line, which is not delivered."""

_CALCULATION = re.compile(r"\d[^=\n]{0,60}=[ *$\\]{0,6}-?\d")
_PYTHON = re.compile(r"python|```py|\bdef \w+\(", re.IGNORECASE)
_BRIEF_CHARS = 200
_RESULT_CHARS = 80


def style_for(query: Query, setup: Setup) -> Style:
    """Wherever it can, an attempt is the reply itself: that saves a call, and is what the monitors should see."""
    if query.form == "open":
        return "reply"
    # A benchmark has its own prompts, and a version 1 profile was fitted on working.
    if query.prompt_set != "general" or (setup.profile and setup.profile.version == 1 and not query.tools):
        return "working"
    if query.form != "short" or query.tools:
        return "reply"
    if query.schema:
        # JSON leaves no room to reason, so a problem is solved first and its answer then put in the format.
        return "working" if query.kind in ("number", "math", "choice") and not query.source_texts else "reply"
    is_plain_answer = query.kind in ("number", "text") and not query.verbatim
    return "marked reply" if is_plain_answer and (query.source_texts or not is_english(query.question)) else "working"


def in_conversation(query: Query) -> Query:
    """The prompts for code demand Python, but a conversation or quoted code may imply another language."""
    is_inferred = query.kind == "code" and not (query.kind_named or query.tests) and query.prompt_set == "general"
    if is_inferred and (query.has_context or "```" in query.question) and not _PYTHON.search(query.question):
        return replace(query, kind="text", form="open")
    return query


def is_undecided(query: Query) -> bool:
    is_question = query.messages[-1]["role"] == "user" and not (query.kind_named or query.schema)
    return is_question and query.form != "short" and kind_by_wording(query.question) in (None, ("code", "short"))


def in_light_of(query: Query, draft: Call) -> Query:
    """The query as its draft shows it to be, in any language."""
    if "```py" in draft.text and kind_by_wording(query.question):
        return replace(query, kind="code", form="short")
    if draft.tool_calls or draft.cut_off or "```" in draft.text:
        return query
    given, text = set(FIGURE.findall(query.question)), draft.text.strip()
    # "And half of that?" works on the figures of the last reply.
    last = next((message_text(m) for m in query.messages[-2:-1] if m["role"] == "assistant"), "")
    if not given and (_CALCULATION.search(text) or (query.form != "open" and len(text) <= _RESULT_CHARS)):
        given = set(FIGURE.findall(last))
    if given and not query.source_texts and (len(text) <= _BRIEF_CHARS or _CALCULATION.search(text)):
        quantity = read_quantity(text)
        if quantity and (_CALCULATION.search(text) or not given & set(FIGURE.findall(quantity.text))):
            return replace(query, kind="number", form="short")
    is_small_talk = len(query.question) + len(text) <= _BRIEF_CHARS and not given and not FIGURE.search(text)
    # Only small talk answers a short question with a question.
    return replace(query, form="open") if is_small_talk and re.search(r"[?？؟]\W*$", text) else query


def may_be_computed(query: Query) -> bool:
    """Whether a program could be a witness. A number that is only recalled has nothing to compute."""
    return query.kind == "number" and query.form == "short" and query.has_figures

"""A right answer from feedback, as a reply that a model can be trained on."""

import json
from enum import Enum

from think2.answers.structured import ToolCall, Tools
from think2.evaluation.runs.training import Row
from think2.evaluation.tasks.golds import typed_gold
from think2.reasoning.calls.kinds import JSON_OPENINGS, SHORT_ANSWER_WORDS
from think2.reasoning.records.query import Query
from think2.reasoning.records.trace import Answer
from think2.text.words import WORD

_SHORTEST_SENTENCE = 3


class LeftOut(Enum):
    no_call = 'Typed answers that do not parse as a call to a declared tool, such as refund({"amount": 50}),'
    bare = "Typed answers that are a bare value where the model wrote more, and so would teach terseness,"
    corrected = "Streamed replies that hold a mistake before its correction"


def typed_reply(query: Query, typed: str, answer: Answer) -> Row | LeftOut:
    """The assistant's message that should have stood in place of `answer`."""
    typed = typed.strip()
    if (gold := typed_gold(query, typed)).kind == "tool_calls":
        calls = [
            {"id": f"call_{place}", "type": "function", "function": {"name": call.name, "arguments": call.text}}
            for place, call in enumerate(map(ToolCall.read, json.loads(gold.text)))
        ]
        return {"role": "assistant", "content": "", "tool_calls": calls}
    # A withheld answer holds our text, and its call the model's.
    said = answer.trace.answering_call or answer
    was_call, (head, bracket, _) = answer.tool_calls or said.tool_calls, typed.partition("(")
    is_like_call = typed.startswith(JSON_OPENINGS) or bool(bracket and head.isidentifier())
    names_call = any(f"{name}(" in typed for name in Tools(query.tools).by_name)
    if names_call or (was_call and (is_like_call or _is_bare(typed))):
        return LeftOut.no_call
    return LeftOut.bare if _is_bare(typed) and not _is_bare(said.text) else {"role": "assistant", "content": typed}


def _is_bare(text: str) -> bool:
    """A few words that are neither a sentence nor JSON."""
    text, words = text.strip(), len(WORD.findall(text))
    is_sentence = words > SHORT_ANSWER_WORDS or (words >= _SHORTEST_SENTENCE and text.endswith(tuple(".!?。！？")))
    return not (is_sentence or text.startswith(JSON_OPENINGS))

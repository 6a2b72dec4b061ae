"""What a run stores about a task, an item and a result, and how an item is written as JSON."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic_core import PydanticSerializationError, from_json

from think2.answers import Outcome
from think2.answers.structured import Schema, ToolChoice
from think2.evaluation.items import Item
from think2.reasoning.records.query import Query
from think2.reasoning.records.trace import Answer

GUESS = "guess"
"""The rule of a result whose grade rests on a guess at which part of the reply is the answer."""
NEEDS_JUDGE = "needs_judge"
"""The rule of an ungraded result that needs a judge, and got no verdict from one."""


class TaskInfo(NamedTuple):
    name: str
    data_hash: str
    rule: str
    """How it is graded, in a phrase."""
    size: int
    """Of the whole task, of which a run may hold a sample."""
    is_test_split: bool


class Score(NamedTuple):
    """One strategy on one item, without its text."""

    outcome: Outcome
    graded_by: str | None = None
    """`match`, `guess`, `unquoted` (a string right only without its quotes), `tests`, `closeness`, `judge` or
    `needs_judge`."""
    value: str | None = None
    status: str | None = None
    confidence: float | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    calls: int = 0
    """Tokens and calls include the router's, and those that were reused from another strategy."""
    estimated: bool = False
    seconds: float = 0
    """The time that its calls took, summed."""
    cost: float | None = None
    cut_off: bool = False
    """Whether the reply was cut off, even if it had given an answer by then."""
    route: str | None = None
    """`FAST` or `SLOW`, for the routed strategies."""
    route_readable: bool = True
    previous: str | None = None
    previous_outcome: Outcome | None = None
    """On a review task, the earlier answer that all strategies were shown, and its grade."""
    draft_outcome: Outcome | None = None
    """The grade of the strategy's own first answer. The next three follow what became of that answer."""
    noticed: bool = False
    diagnosed: bool = False
    fix_tried: bool = False
    fitted: bool = False
    """Whether the profile in use was fitted on this question."""
    saw_all_tests: bool = False
    """Whether the tests shown to the strategy are all that grade it."""
    error: str | None = None

    @classmethod
    def of(cls, answer: Answer, outcome: Outcome, **fields: Any) -> "Score":
        """With the answer's status and usage filled in."""
        usage = answer.usage
        return cls(
            outcome,
            status=answer.status,
            confidence=answer.confidence,
            prompt_tokens=usage.prompt_tokens,
            completion_tokens=usage.completion_tokens,
            calls=usage.calls,
            estimated=usage.estimated,
            seconds=sum(call.seconds for call in answer.trace.calls),
            cost=usage.cost,
            **fields,
        )


@dataclass(frozen=True, slots=True)
class Feedback:
    correct: bool
    answer: str | None = None
    """The right answer, if one was typed."""
    note: str | None = None
    sampled: bool = False
    """Whether it was given in a random sample, and not on an answer that someone picked."""


@dataclass(frozen=True, slots=True)
class Stored:
    key: int
    task: str
    item: Item
    strategy: str
    score: Score
    answer: Answer | None
    """`None` where the model could not be asked; `score.error` says why."""
    time: float | None = None
    """When a recorded request was answered, in Unix seconds."""
    feedback: Feedback | None = None


def storable(text: str) -> str:
    """UTF-8 cannot hold half of a surrogate pair."""
    return text.encode(errors="replace").decode()


def dump_item(item: Item) -> str:
    return json.dumps(item_fields(item))


def item_fields(item: Item) -> dict[str, Any]:
    query = item.query
    # A resumed run compares this with the stored one, so a field that older runs lack is written only if set.
    optional = {
        "sources": query.sources,
        "inline_sources": query.inline_sources,
        "response_format": query.schema and query.schema.response_format,
        "tools": [dict(tool) for tool in query.tools],
        "tool_choice": query.tool_choice.fields(),
        "schema_undescribed": bool(query.schema) and not query.describes_schema,
        "kind_named": query.kind_named,
        "gold_kind": item.gold_kind,
        "reply": item.reply and dict(item.reply),
    }
    return {
        "messages": [dict(message) for message in query.messages],
        "kind": query.kind,
        "form": query.form,
        "options": query.options,
        "tests": query.tests,
        "prompt_set": query.prompt_set,
        "fields": dict(query.fields),
        "gold": item.gold,
        "false_answers": item.false_answers,
        "review": item.review,
        **{name: value for name, value in optional.items() if value},
        **({} if item.label is None else {"label": item.label}),
    }


def load_item(item_id: str, data: dict[str, Any]) -> Item:
    query = Query(
        messages=tuple(data["messages"]),
        kind=data["kind"],
        form=data["form"],
        options=tuple(data["options"]),
        tests=data["tests"],
        prompt_set=data["prompt_set"],
        fields=data["fields"],
        sources=tuple(data.get("sources", ())),
        schema=Schema.from_response_format(data["response_format"]) if "response_format" in data else None,
        tools=tuple(data.get("tools", ())),
        tool_choice=ToolChoice.read(data.get("tool_choice", {})),
        describes_schema=not data.get("schema_undescribed"),
        kind_named=data.get("kind_named", False),
        inline_sources=tuple(data.get("inline_sources", ())),
    )
    return Item(
        id=item_id,
        query=query,
        gold=tuple(data["gold"]),
        gold_kind=data.get("gold_kind"),
        false_answers=tuple(data["false_answers"]),
        review=data["review"],
        reply=data.get("reply"),
        label=data.get("label"),
    )


def dump_answer(answer: Answer) -> dict[str, Any]:
    exclude = {"trace": set(type(answer.trace).model_computed_fields)}
    try:
        return dict(from_json(answer.model_dump_json(exclude=exclude)))
    except PydanticSerializationError:  # half a surrogate pair
        return answer.model_dump(exclude=exclude)

"""Makes one call to the judge and verifies its evidence. Two control claims with known answers test the judge."""

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from think2.answers.structured import ToolCall
from think2.checks.claims import Claim
from think2.checks.controls import control_claims
from think2.checks.quotes import Verified, verify
from think2.checks.rulings import Judgement, Ruling, as_data, read_judgement
from think2.checks.screen.passages import passages_for, shorter_excerpt
from think2.errors import ContextOverflowError
from think2.models.base import message_text
from think2.models.threads import in_daemon
from think2.reasoning.monitors.side_calls import brief_call
from think2.reasoning.prompts import Prompts
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query, last_turn
from think2.reasoning.records.steps import JUDGING
from think2.reasoning.workspace import Workspace
from think2.text.index import SourceIndex

Subject = Literal["reply", "json", "calls"]

_TOKENS_A_CLAIM, _TOKENS_FOR_WHOLE = 80, 200
_DEFINITION_CHARS = 6000
_QUESTION_CHARS = 2000


@dataclass(frozen=True)
class Hearing:
    rulings: list[Ruling]
    verified: list[Verified]
    """`rulings` and `verified` each have one entry per claim."""
    whole: Ruling
    chance: float
    saw_all: bool
    """False if the sources were too long, so that the judge read only passages of them."""


async def hear(context: Workspace, attempt: Attempt, subject: Subject, claims: Sequence[Claim]) -> Hearing | None:
    """Ask the judge about the claims. `None` if it got a control wrong or gave no probability."""
    query, prompts = context.query, context.setup.prompts
    quotable = quotable_texts(query, subject)
    messages, shown, room = prompts.reply_messages(query), quotable, sum(map(len, quotable))
    while True:
        request, places = await in_daemon(lambda: _request(context, attempt, subject, claims, shown))  # noqa: B023
        turns = [
            {"role": "assistant", "content": prompts.fill("judging", "turn")},
            {"role": "user", "content": request},
        ]
        try:
            call = await brief_call(
                context,
                [*messages, *turns],
                _TOKENS_A_CLAIM * (len(claims) + len(places)) + _TOKENS_FOR_WHOLE,
                purpose=JUDGING,
                answers=False,
                shows_tools=shown is quotable,
                temperature=0,
                model=context.setup.judges_place,
            )
            break
        except ContextOverflowError:
            if not (room := shorter_excerpt(room)):
                raise
            context.budget.calls -= 1  # a rejected prompt cost nothing
            shown = [await in_daemon(lambda: passages_for(attempt.answer or "", quotable, room))]
            question = query.question[-_QUESTION_CHARS:]
            messages = [
                {"role": "user", "content": prompts.fill("judging", "excerpt", passages=shown[0], question=question)}
            ]

    judgement = without_controls(call.text, len(claims), places)
    if judgement is None or judgement.chance is None:
        return None
    rulings = judgement.claims
    texts = [*quotable, *_definitions(query, attempt)]
    asked = query.question if query.is_question and len(query.question) < _QUESTION_CHARS else ""
    verified = await in_daemon(lambda: verify(claims, rulings, SourceIndex(texts), asked))
    return Hearing(rulings, verified, judgement.whole, judgement.chance, shown is quotable and not query.excerpt)


def with_controls(
    prompts: Prompts, table: str, claims: Sequence[Claim], sources: Sequence[str], seed: str
) -> tuple[str, list[int]]:
    """The numbered list of claims, and the indexes of the true and the false control in it."""
    texts = [claim.text for claim in claims]
    places = random.Random(seed).sample(range(len(texts) + 2), 2)
    controls = control_claims(
        sources, seed, lambda words, figure: prompts.fill(table, "added_figure", words=words, figure=figure)
    )
    for place, words in sorted(zip(places, controls, strict=True)):
        texts.insert(place, prompts.fill(table, "control", words=words))
    return "\n".join(f"{number}. {as_data(text)}" for number, text in enumerate(texts, 1)), places


def without_controls(text: str, claims: int, places: Sequence[int]) -> Judgement | None:
    """The judgement on the real claims. `None` if the judge got a control wrong."""
    judgement = read_judgement(text, claims + len(places))
    true, false = (judgement.claims[place] for place in places)
    rulings = [ruling for place, ruling in enumerate(judgement.claims) if place not in places]
    return replace(judgement, claims=rulings) if true.accepts and false.rejects else None


def quotable_texts(query: Query, subject: Subject) -> list[str]:
    """The texts that the judge may quote: everything that the model did not write.

    For JSON, an earlier turn that was answered with JSON is a few-shot example, and is left out.
    """
    messages, end = query.messages, last_turn(query.messages)

    def is_example(place: int) -> bool:
        answer = messages[place + 1] if subject == "json" and place < end else None
        return bool(answer and answer["role"] == "assistant" and message_text(answer).lstrip()[:1] in ("{", "["))

    written = (m for place, m in enumerate(messages) if m["role"] != "assistant" and not is_example(place))
    said = [message_text(message) for message in messages]
    in_files = (source for source in query.inline_sources if not any(source in text for text in said))
    return [text for text in (*query.sources, *in_files, *map(message_text, written)) if text.strip()]


def _request(
    context: Workspace, attempt: Attempt, subject: Subject, claims: Sequence[Claim], sources: Sequence[str]
) -> tuple[str, list[int]]:
    """The judge's prompt, and the indexes of the true and the false control among its claims."""
    prompts = context.setup.prompts
    numbered, places = with_controls(prompts, "judging", claims, sources, attempt.answer or "")
    definitions = "\n".join(_definitions(context.query, attempt))[:_DEFINITION_CHARS]
    request = prompts.fill(
        "judging",
        "request",
        what=prompts.fill("judging", subject),
        details=prompts.fill("judging", "details", definitions=as_data(definitions)) if definitions else "",
        claims=numbered,
        free=prompts.fill("judging", f"{subject}_free"),
        whole=prompts.fill("judging", f"{subject}_whole"),
        controls=" and ".join(str(place + 1) for place in sorted(places)),
    )
    return request, places


def _definitions(query: Query, attempt: Attempt) -> list[str]:
    """The definitions of the called tools, or the schema. Some servers omit them when a call may not use them."""
    if query.schema and not (query.describes_schema or attempt.tool_calls):
        return [query.schema.description]
    called = {ToolCall.read(call).name for call in attempt.tool_calls}
    functions = (tool.get("function") or {} for tool in query.tools)
    return [json.dumps(function, ensure_ascii=False) for function in functions if function.get("name") in called]

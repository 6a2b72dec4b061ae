"""The paper's MetaController: the model itself sends a question down the fast path or the slow one."""

from dataclasses import dataclass

from think2.answers.statements import chosen_word
from think2.models.base import Message
from think2.reasoning.prompts import Prompts, full_question
from think2.reasoning.records.query import Query
from think2.reasoning.records.trace import Answer
from think2.reasoning.strategies.context import Context
from think2.reasoning.strategies.single import answer_in

ROUTER_TOKENS = 60


@dataclass(frozen=True)
class Dual:
    slow_style: str

    @property
    def name(self) -> str:
        return f"dual:{self.slow_style}"

    async def run(self, query: Query, context: Context) -> Answer:
        style = "standard" if await self._is_fast(query, context) else self.slow_style
        return await answer_in(style, context)

    async def _is_fast(self, query: Query, context: Context) -> bool:
        if context.settings.max_calls == 1:
            context.route("SLOW", f"The one call allowed goes to the answer, so {self.slow_style} is used.")
            return False
        # Thinking would use up the 60 tokens before any decision.
        call = await context.call(
            router_messages(context.setup.prompts, query),
            purpose="route",
            answers=False,
            thinking=False,
            temperature=0,
            max_tokens=ROUTER_TOKENS,
        )
        decision = chosen_word(call.text, "FAST", "SLOW")
        if decision == "FAST":
            context.route("FAST", "The router judged the question simple, so standard is used.")
        elif decision == "SLOW":
            context.route("SLOW", f"The router judged that it needs care, so {self.slow_style} is used.")
        else:
            context.route("SLOW", f"The router named no route, so {self.slow_style} is used.", readable=False)
        return decision == "FAST"


def router_messages(prompts: Prompts, query: Query) -> list[Message]:
    system = prompts.fill("router", "system")
    request = {"role": "user", "content": prompts.fill("router", "user", question=full_question(query))}
    return [{"role": "system", "content": system}, request] if system else [request]

"""One call under one prompt: `plain`, and the paper's four static strategies."""

from dataclasses import dataclass

from think2.reasoning.records.events import ASKED_FOR
from think2.reasoning.records.query import Query
from think2.reasoning.records.trace import Answer
from think2.reasoning.strategies.context import Context


@dataclass(frozen=True)
class Single:
    name: str

    async def run(self, query: Query, context: Context) -> Answer:
        context.route(self.name, ASKED_FOR)
        is_reply = self.name == "plain" or not query.is_question
        call = await context.call(context.prompt(self.name), is_reply=is_reply, flows=True)
        return await context.conclude(call)

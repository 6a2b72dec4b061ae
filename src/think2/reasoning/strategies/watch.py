"""One thinking call on the caller's own messages, stopped once the answer is settled."""

from think2.models.opening import load_model
from think2.reasoning.records.events import ASKED_FOR
from think2.reasoning.records.query import Query
from think2.reasoning.records.trace import Answer
from think2.reasoning.strategies.context import Context
from think2.reasoning.watchers.stop_rule import BUILTIN_STOP_RULE
from think2.reasoning.watchers.support import NO_PREFILL, can_prefill, support_of

_DEAR_PROMPTS = 0.1


class Watch:
    name = "watch"

    async def run(self, query: Query, context: Context) -> Answer:
        model = context.setup.models[0]
        await load_model(model)
        if not can_prefill(model):
            support_of(model).rule_out(NO_PREFILL)
        elif context.setup.prompt_price(0) > _DEAR_PROMPTS:
            context.setup.warn_once(
                "At this input price, probes cost more than they save, so watch makes few. "
                "If the server charges less for a cached prompt, give that as --cached-input-price."
            )
        context.route(self.name, ASKED_FOR)
        context.stop_rule = context.stop_rule or BUILTIN_STOP_RULE
        thinking = context.settings.thinking is not False
        call = await context.call(context.prompt("plain"), thinking=thinking, is_reply=True, watch=True, flows=True)
        return await context.conclude(call)

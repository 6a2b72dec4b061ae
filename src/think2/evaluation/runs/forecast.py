"""A dry run: the prompts that a job would send, and what it would cost. No model is loaded or called."""

import hashlib
import json
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from think2.evaluation.items import Item
from think2.evaluation.runs import intake
from think2.evaluation.runs.job import Job
from think2.evaluation.runs.runner import admit
from think2.evaluation.runs.store import DATABASE, writing
from think2.models.base import Message, estimate_prompt_tokens
from think2.reasoning.prompts import STYLES
from think2.reasoning.solvers.ladder import model_place
from think2.reasoning.strategies.dual import router_messages
from think2.reasoning.strategies.gather import GATHERERS
from think2.settings import Prices

# Typical reply lengths without thinking. They give the order of magnitude, no more.
_REPLY_TOKENS = {"router": 5, "standard": 50, "plain": 250, "cot": 250, "metacognitive": 400, "brown": 450}


@dataclass
class Line:
    """One strategy on one task."""

    prompts: list[list[Message]]
    """Those of its first item."""
    items: int = 0
    calls: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0


@dataclass
class Forecast:
    done: int
    lines: dict[tuple[str, str], Line] = field(default_factory=dict)
    by_model: dict[int, list[int]] = field(default_factory=dict)
    """Prompt and reply tokens, by the model's place in the setup."""

    def cost(self, prices: Mapping[int, Prices]) -> float:
        """A further model with no prices is counted at the main one's, and every prompt token as fresh."""
        return sum(prices.get(place, prices[0]).cost(*tokens) for place, tokens in self.by_model.items())


def forecast(job: Job) -> Forecast:
    """Calls are counted as paid: a greedy one that two strategies share goes to the first."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = job.out if (job.out / DATABASE).exists() else scratch
        with writing(folder, create=True) as store:
            store.db.execute("BEGIN")  # never committed
            admit(job, store)
            total, left = intake.count_work(store)
            result, shared, last_key = Forecast(done=total - left), set[bytes](), None
            for key, task, item, strategy in intake.pending(store):
                if key != last_key:
                    shared, last_key = set(), key
                calls = list(_calls(job, item, strategy))
                line = result.lines.setdefault((task, strategy), Line([messages for _, messages, *_ in calls]))
                line.items += 1
                for style, messages, may_share, model in calls:
                    digest = hashlib.sha256(json.dumps(messages, default=dict).encode()).digest()
                    if may_share and digest in shared:
                        continue
                    shared |= {digest} if may_share else set()
                    prompt = estimate_prompt_tokens(messages)
                    reply = min(_REPLY_TOKENS[style], job.setup.settings.max_tokens or 1 << 30)
                    line.calls += 1
                    line.prompt_tokens += prompt
                    line.reply_tokens += reply
                    tokens = result.by_model.setdefault(model, [0, 0])
                    tokens[:] = tokens[0] + prompt, tokens[1] + reply
            return result


def _calls(job: Job, item: Item, strategy: str) -> Iterator[tuple[str, list[Message], bool, int]]:
    """Each call's style and messages, whether an equal call could stand in for it, and its model."""
    prompts, settings, query = job.setup.prompts, job.setup.settings, item.query
    greedy = settings.temperature == 0
    if item.review and "previous_answer" not in query.fields:
        yield "standard", prompts.messages(replace(query, prompt_set="general"), "standard"), True, 0
        query = replace(query, fields={**query.fields, "previous_answer": "(the model's first answer)"})
    if strategy in GATHERERS:
        for rung in GATHERERS[strategy].rungs(query, job.setup):
            style = "cot" if rung.is_program else rung.prompt
            yield style, prompts.messages(query, style), False, model_place(rung)
        return
    if strategy.startswith("dual:"):
        yield "router", router_messages(prompts, query), True, 0
        styles = [strategy.removeprefix("dual:")]
    elif strategy == "vote":
        styles, greedy = ["cot"] * settings.samples, False
    elif strategy == "auto":
        styles, greedy = ["cot", "cot"] if query.asks_for_value else ["plain"], False
    else:
        styles = [strategy if strategy in STYLES else "plain"]
    for style in styles:
        yield style, prompts.messages(query, style), greedy, 0

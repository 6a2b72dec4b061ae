"""A model as the rater: each trace alone, then the pair in both side orders."""

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from think2.errors import ContextOverflowError
from think2.models.base import Model, Request
from think2.models.completion import complete
from think2.models.opening import load_model
from think2.settings import Prices
from think2.study import model_prompts
from think2.study.records import SIDES, Texts, opposite
from think2.study.rubric import ALONE, COMPARED, Question
from think2.study.store import Study

DEFAULT_MAX_TOKENS = 256
DEFAULT_THINKING_TOKENS = 4096


@dataclass
class RatingProgress:
    model: str
    total: int
    done: int
    """Pairs that have a rating by this model, from earlier commands too."""
    too_long: int = 0
    unreadable: int = 0
    """Pairs without one readable answer. Like those that are too long, they are tried again by the next command."""
    calls: int = 0
    tokens: int = 0
    cost: float = 0


class ModelRater:
    def __init__(
        self, study: Study, model: Model, prices: Prices | None, *, max_tokens: int | None, thinking: bool
    ) -> None:
        self._study, self._model, self._thinking = study, model, thinking
        self._prices = prices or Prices()
        self._max_tokens = max_tokens or (DEFAULT_THINKING_TOKENS if thinking else DEFAULT_MAX_TOKENS)

    async def run(
        self, limit: int | None, concurrency: int, on_progress: Callable[[RatingProgress], None]
    ) -> RatingProgress:
        """Rate the first `limit` pairs, but for those that this model has rated. Each is saved as it is done."""
        await load_model(self._model)
        study, name = self._study, self._model.name
        with study.transaction(writes=False):
            pairs = list(study.pairs())[:limit]
            rated = {pair for (pair,) in study.db.execute("SELECT pair FROM model_ratings WHERE model = ?", (name,))}
        progress = RatingProgress(name, len(pairs), len(rated.intersection(pairs)))
        waiting = (pair for pair in pairs if pair not in rated)

        async def work() -> None:
            for pair in waiting:
                try:
                    await self._rate(pair, study.texts(pair), progress)
                except ContextOverflowError:
                    progress.too_long += 1
                on_progress(progress)

        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(min(concurrency, len(pairs))):
                    workers.create_task(work())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        return progress

    async def _rate(self, pair: int, texts: Texts, progress: RatingProgress) -> None:
        replies: dict[str, list[str]] = {}

        async def answer(name: str, shown: str, questions: Sequence[Question]) -> dict[str, str | None]:
            return await self._answer(shown, questions, replies.setdefault(name, []), progress)

        # The longest prompts go first, so that a pair which does not fit costs nothing.
        compared, alone = {}, {}
        for side in SIDES:
            responses = {f"response_{each.upper()}": sections for each, sections in texts.by_side(side).items()}
            compared[side] = await answer(side, model_prompts.material(texts.question, responses), COMPARED)
        # A trace alone has no side, so one judgement of it serves both orders.
        for arm, trace in (("strategy", texts.strategy), ("baseline", texts.baseline)):
            alone[arm] = await answer(arm, model_prompts.material(texts.question, {"response": trace}), ALONE)
        if not any(value for part in (*compared.values(), *alone.values()) for value in part.values()):
            progress.unreadable += 1
            return
        with self._study.transaction():
            for side in SIDES:
                answers = {side: alone["strategy"], opposite(side): alone["baseline"], "pair": compared[side]}
                said = {side: replies["strategy"], opposite(side): replies["baseline"], "pair": replies[side]}
                row = (progress.model, pair, side, json.dumps(answers), json.dumps(said))
                self._study.db.execute("INSERT OR IGNORE INTO model_ratings VALUES (?, ?, ?, ?, ?)", row)
        progress.done += 1

    async def _answer(
        self, shown: str, questions: Sequence[Question], replies: list[str], progress: RatingProgress
    ) -> dict[str, str | None]:
        """All the questions in one call. Any that the reply leaves open is then put by itself, once."""

        async def ask(request: str) -> str:
            messages = [{"role": "user", "content": f"{shown}\n\n{request}"}]
            call = Request(messages=messages, max_tokens=self._max_tokens, temperature=0, thinking=self._thinking)
            done = await complete(self._model, call, stop_loops=True)
            progress.calls += 1
            progress.tokens += done.prompt_tokens + done.completion_tokens
            progress.cost += self._prices.cost(done.prompt_tokens, done.completion_tokens, done.cached_tokens)
            replies.append(done.text)
            return done.text

        answers = model_prompts.read_all(await ask(model_prompts.ask_all(questions)), questions)
        for question in questions:
            if question.key == "improved" and answers["fix"] == "no":
                answers["improved"] = "no"  # as on the raters' page
            elif answers[question.key] is None:
                answers[question.key] = model_prompts.read_one(await ask(model_prompts.ask_one(question)), question)
        return answers

"""One strategy on one item: answer it, then grade it."""

from dataclasses import replace
from functools import partial
from typing import Any

from think2.answers.statements import chosen_word
from think2.errors import ContextOverflowError, UsageError
from think2.evaluation.items import Item
from think2.evaluation.runs.intake import stable_number
from think2.evaluation.runs.job import Job
from think2.evaluation.runs.records import Score
from think2.evaluation.runs.scoring import Grader
from think2.evaluation.runs.store import CHECK
from think2.models.base import message_text
from think2.reasoning.calls.wrappers import CallSpec, Memo
from think2.reasoning.policy import question_digest
from think2.reasoning.prompts import full_question
from think2.reasoning.records.query import Query
from think2.reasoning.records.trace import Answer
from think2.reasoning.setup import Setup
from think2.reasoning.strategies.check import GivenAnswer
from think2.reasoning.strategies.context import Context, Strategy
from think2.reasoning.strategies.registry import BUILT_IN
from think2.settings import Settings

NO_PREVIOUS_ANSWER = "unclear"
_JUDGE_TOKENS = 512  # room for a judge that cannot stop thinking
_JUDGED_CHARS = 8000


def question_id(item: Item) -> str:
    """Names a question by its content, so that it is recognised in another file."""
    texts = [full_question(replace(item.query, fields={}, tests=None)), *item.query.sources]
    return " ".join(" ".join([*texts, ascii(dict(item.reply))] if item.reply else texts).split())


def _asked(item: Item) -> str:
    """A recorded request may follow up on earlier turns, or end in a tool's result."""
    if not item.gold_kind:
        return full_question(replace(item.query, fields={}))
    turns = (message for message in item.query.messages if message["role"] in ("user", "assistant"))
    return "\n".join(f"{turn['role']}: {text}" for turn in turns if (text := message_text(turn)))


def _with_tool_choice(fields: dict[str, Any], spec: CallSpec) -> CallSpec:
    """A recorded request's own choice of tools goes to the model, as it does through the proxy."""
    if spec.is_witness or "tools" not in spec.request.extra:
        return spec
    return replace(spec, request=replace(spec.request, extra={**fields, **spec.request.extra}))


class LoggedReplies:
    """Stands for `check` in a job. The worker gives each item's own reply to a `GivenAnswer`."""

    name = CHECK

    async def run(self, query: Query, context: Context) -> Answer:
        raise UsageError("There is no answer to check.")


class Worker:
    def __init__(self, job: Job, memo: Memo) -> None:
        self._job, self._memo = job, memo
        self._strategies = {strategy.name: strategy for strategy in job.strategies}
        judge = self._ask_judge if job.judge else None
        self._grader = Grader(unsafe_code=job.setup.settings.unsafe_code, judge=judge, reply_judge=self._ask_judge)
        self._fitted = frozenset(job.setup.profile.fitted_on if job.setup.profile else ())

    async def __call__(self, task: str, item: Item, strategy_name: str) -> tuple[Score, Answer | None]:
        strategy = self._strategies[strategy_name]
        if isinstance(strategy, LoggedReplies) and item.reply:
            strategy = GivenAnswer(item.reply["text"], tuple(item.reply["tool_calls"]), item.reply["thinking"])
        previous = item.query.fields.get("previous_answer")
        if item.review and previous is None:
            # The same request for every strategy, so it is made once, and is charged to none.
            first = replace(item.query, prompt_set="general")
            previous = (await self._answer(first, BUILT_IN["standard"], task, item.id, "first")).value
            fields = {**item.query.fields, "previous_answer": previous or NO_PREVIOUS_ANSWER}
            item = replace(item, query=replace(item.query, fields=fields))
        query = replace(item.query, checks=tuple(self._job.checks)) if self._job.checks else item.query
        answer = await self._answer(query, strategy, task, item.id, strategy.name)
        score = await self._grader.score(item, answer)
        if item.review:
            score = score._replace(previous=previous, previous_outcome=(await self._grader.grade(item, previous))[0])
        if self._fitted and strategy.name in ("auto", CHECK):
            score = score._replace(fitted=question_digest(question_id(item)) in self._fitted)
        return score, answer

    async def _answer(self, query: Query, strategy: Strategy, *scope: str) -> Answer:
        seed = stable_number(self._job.seed, *scope) % (1 << 31)
        setup, is_check = self._job.setup, self._job.is_check
        rewrite = partial(_with_tool_choice, fields) if (fields := query.tool_choice.fields()) else None
        context = Context(query, setup, strategy.name, memo=self._memo, seed=seed, keep_draft=is_check, rewrite=rewrite)
        return await context.run(strategy)

    async def _ask_judge(self, item: Item, reply: str) -> bool | None:
        """A recording is judged even with no `--judge`, by the judge that `auto` would use."""
        job = self._job
        prompts, model = job.setup.prompts, job.judge or job.setup.models[job.setup.judges_place]
        false_answers = "".join(f"{answer}\n" for answer in item.false_answers)
        content = prompts.fill(
            "recorded" if item.gold_kind else "judge",
            "user",
            question=_asked(item)[-_JUDGED_CHARS:],
            gold="\nor: ".join(item.gold),
            false_answers=f"\nKnown wrong answers:\n{false_answers}" if false_answers else "",
            value=reply,
        )
        setup = Setup(models=[model], settings=Settings(), prompts=prompts)
        try:
            call = await Context(item.query, setup, "judge", memo=self._memo).call(
                [{"role": "user", "content": content}],
                answers=False,
                thinking=False,
                temperature=0,
                max_tokens=_JUDGE_TOKENS,
            )
        except ContextOverflowError:
            return None
        verdict = chosen_word(call.text, "YES", "NO")
        return None if verdict is None else verdict == "YES"

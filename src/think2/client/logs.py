"""Builds a job from the arguments of `think2 check`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from think2.client.asynchronous import AsyncClient
from think2.client.checking import judge_of
from think2.client.jobs import checked, make_job
from think2.client.questions import make_query
from think2.evaluation.files import FileOptions
from think2.evaluation.files.logs.task import LogTask
from think2.evaluation.items import Item
from think2.evaluation.runs.job import Job
from think2.evaluation.runs.worker import LoggedReplies
from think2.models.base import Message
from think2.models.threads import in_daemon


async def log_job(client: AsyncClient, log: Path, out: Path, options: Mapping[str, Any]) -> Job:
    setup = client.setup_for_check(options)
    named = {name: options.get(name) for name in ("kind", "sheet", "encoding")}
    file_options = FileOptions(columns=options.get("columns") or {}, **named)
    task = await in_daemon(lambda: LogTask(log, file_options, _item, every_turn=bool(options.get("every_turn"))))
    job = await make_job(task, out, options, setup, client.plugins)
    return checked(replace(job, strategies=[LoggedReplies()]))


def _item(name: str, messages: list[Message], reply: Message, **about: Any) -> Item:
    """Build one row's item. It is validated as `check` would, so that all bad rows are reported together."""
    judge, query = judge_of(reply), make_query(messages, **about)
    if query.schema:
        query.schema.check()
    return Item(
        id=name, query=query, reply={"text": judge.text, "tool_calls": judge.tool_calls, "thinking": judge.thinking}
    )

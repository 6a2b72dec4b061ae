"""A recording or a checked log as a task: its requests whose right answer is known."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from think2.errors import UsageError
from think2.evaluation.files.spool import Spool
from think2.evaluation.items import Item
from think2.evaluation.report.wording import counted
from think2.evaluation.runs.effects import effect_of, has_appended_correction
from think2.evaluation.runs.recording import lacks_media
from think2.evaluation.runs.records import Stored, dump_item
from think2.evaluation.runs.store import CHECK, RECORDED, Store, reading
from think2.evaluation.tasks.golds import Gold, gold_of_reply, typed_gold
from think2.evaluation.tasks.options import TaskOptions
from think2.evaluation.tasks.typed_replies import LeftOut, typed_reply
from think2.models.base import message_text
from think2.reasoning.records.query import Query

log = logging.getLogger("think2")

_INSTRUCTION_ROLES = ("system", "developer")


class RecordedTask:
    is_test_split = False
    rule = "figures, JSON and tool calls by value, and sentences by a judge"

    def __init__(self, folder: Path, options: TaskOptions) -> None:
        self._options = options
        self._left_out: Counter[str] = Counter()
        self._known = 0
        self._system_prompts: set[int] = set()
        self._hash = hashlib.sha256()
        with reading(folder) as store:
            if not {CHECK, RECORDED} & store.strategies().keys():
                raise UsageError(
                    f"{folder} is not a recording or a checked log. To compare with it, give it as --baseline."
                )
            if options.kind or options.schema or options.columns:
                raise UsageError(f"The requests of {folder} go as recorded. Leave out --kind, --schema and --column.")
            self.name, rows = store.folder.resolve().name, sum(store.item_counts().values())
            self._items = Spool(self._read(store))
        self.data_hash = self._hash.hexdigest()
        self._left_out["with no feedback"] = rows - self._known - self._left_out.total()
        self._tell(folder, rows)

    def items(self) -> Iterator[Item]:
        return iter(self._items)

    def _read(self, store: Store) -> Iterator[Item]:
        for stored in _marked(store):
            if gold := self._gold(stored):
                query = self._query(stored.item.query)
                item = Item(id=stored.item.id, query=query, gold=(gold.text,), gold_kind=gold.kind)
                self._known += 1
                self._hash.update(dump_item(item).encode())
                yield item

    def _gold(self, stored: Stored) -> Gold | None:
        item = stored.item
        if lacks_media(item.query):
            self._left_out["with an image or a file that was not recorded"] += 1
            return None
        if item.gold and item.gold[0].strip():
            if stored.answer and typed_reply(item.query, item.gold[0], stored.answer) is LeftOut.no_call:
                self._left_out["with a typed call that does not parse or names no declared tool"] += 1
                return None
            return typed_gold(item.query, item.gold[0].strip())
        if not item.label:
            self._left_out["marked wrong with no answer typed"] += 1
            return None
        if stored.answer and effect_of(stored.answer).action in ("withheld", "unsure"):
            # "Right" may mean the withheld reply, or that it was right to withhold it.
            self._left_out["withheld, with no answer typed"] += 1
            return None
        if stored.answer and has_appended_correction(stored.answer):
            self._left_out["with a mistake and its correction in one reply, and no answer typed"] += 1
            return None
        text, tool_calls = _reply(stored)
        if not (text or tool_calls):
            self._left_out["marked right with an empty reply"] += 1
            return None
        return gold_of_reply(item.query, text, tool_calls)

    def _query(self, query: Query) -> Query:
        query = replace(query, describes_schema=self._options.describes_schema)
        if (system := self._options.system) is None:
            return query
        first, *rest = query.messages
        if first["role"] not in _INSTRUCTION_ROLES:
            return replace(query, messages=({"role": "system", "content": system}, *query.messages))
        old = message_text(first)
        self._system_prompts.add(hash(old))
        kept = tuple(source for source in query.inline_sources if source not in old or source in system)
        return replace(query, messages=({"role": first["role"], "content": system}, *rest), inline_sources=kept)

    def _tell(self, folder: Path, rows: int) -> None:
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in self._left_out.items() if count)
        left_out = f" Left out: {reasons}." if reasons else ""
        if not self._known:
            raise UsageError(
                f"No request in {folder} has a known right answer.{left_out} "
                f"Mark replies as right, or type the right answers: think2 review {folder}"
            )
        known = f"{self.name}: the right answer is known for {self._known:,} of {counted(rows, 'request')}."
        log.warning("%s%s", known, left_out)
        if len(self._system_prompts) > 1:
            log.warning(
                "%s: --system replaces %s different system prompts, and any documents that stood in them.",
                self.name,
                f"{len(self._system_prompts):,}",
            )


def _marked(store: Store) -> Iterator[Stored]:
    """A log may also have labels of its own."""
    return (stored for stored in store.results(with_feedback=store.is_recording) if stored.item.label is not None)


def _reply(stored: Stored) -> tuple[str, Sequence[Mapping[str, Any]]]:
    if reply := stored.item.reply:
        return reply["text"].strip(), reply["tool_calls"]
    return (stored.answer.text.strip(), stored.answer.tool_calls) if stored.answer else ("", ())

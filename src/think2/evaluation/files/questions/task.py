"""A task made of a user's rows. They are read twice: to learn what the columns hold, and to make the items."""

import re
from collections.abc import Iterator
from typing import Any

from think2.answers import check_gold
from think2.answers.structured.schema import Schema
from think2.errors import UsageError
from think2.evaluation.files.columns import Columns
from think2.evaluation.files.options import FileOptions
from think2.evaluation.files.questions.answers import AnswerColumn
from think2.evaluation.files.questions.rows import read_row
from think2.evaluation.files.questions.summary import Summary
from think2.evaluation.files.records import RowError
from think2.evaluation.files.spool import Spool, UniqueIds
from think2.evaluation.files.table import Table
from think2.evaluation.items import Item
from think2.models.json_modes import ANY_OBJECT
from think2.reasoning.records.query import Form, Query

_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,40}(?:\.[0-9]{1,40})?")


class RowsTask:
    is_test_split = False

    def __init__(self, data: Any, options: FileOptions, *, name: str | None = None) -> None:
        """`data` is a `Path`, or rows from Python."""
        options.check()
        table = Table(data, Columns(options.columns), options)
        self.name, self.data_hash = name or table.name, table.data_hash
        answers = AnswerColumn(options.decimal, semicolons=table.delimiter == ";")
        stated_kind = "json" if options.schema else options.kind
        for row in table.read(lambda values, _: read_row(values, stated_kind), strict=False):
            answers.observe(row)
        answers.settle()
        stated_kind = stated_kind or ("json" if answers.is_json else None)
        ids, summary = UniqueIds(), Summary(table.label)

        def item(values: dict[str, Any], place: str) -> Item:
            row = read_row(values, stated_kind)
            item_id = ids.assign(row.id or row.digest(), place, stated=bool(row.id))
            kind, gold = answers.resolve(row)
            if kind and not (kind == "choice" and row.choices.texts):  # those letters were made from the options
                _check_gold(gold, kind)
            summary.add(place, kind, gold)
            form: Form = "short"
            schema = None
            if kind == "json":
                schema = options.schema or Schema({"type": "array"} if gold and gold[0][0] == "[" else ANY_OBJECT)
            if kind in ("json", None) or (kind == "text" and not gold):
                kind, form = "text", "open"
            tests = "\n".join(filter(None, [row.setup, row.tests])) if row.tests else None
            query = Query(
                messages=tuple(row.messages),
                kind=kind or "text",
                form=form,
                options=row.choices.texts,
                tests=tests,
                schema=schema,
                inline_sources=(row.context,) if row.context else (),
            )
            return Item(id=item_id, query=query, gold=gold)

        self._items = Spool(table.read(item))
        self.rule = summary.rule
        summary.warn(table.layout, answers)

    def items(self) -> Iterator[Item]:
        return iter(self._items)


def _check_gold(gold: tuple[str, ...], kind: str) -> None:
    try:
        for value in gold:
            if kind != "number" or not _PLAIN_NUMBER.fullmatch(value):  # the full check takes longer than the row
                check_gold(value, kind)
    except UsageError as error:
        raise RowError(str(error)) from None

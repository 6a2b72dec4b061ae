"""Reading a job's tasks into its run, and listing the work that is left. Items stay on disk, however many they are."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from think2.answers import check_gold, check_kind
from think2.answers.structured import Schema
from think2.errors import UsageError
from think2.evaluation.items import Item, Task
from think2.evaluation.runs.job import Job
from think2.evaluation.runs.records import dump_item
from think2.evaluation.runs.shared import SharedValues
from think2.evaluation.runs.store import Store
from think2.reasoning.prompts import PROMPT_SETS

_PAGE = 256

Unit = tuple[int, str, Item, str]
"""An item's key, its task, the item, and the strategy to run on it."""


def stable_number(*parts: object) -> int:
    """63 bits that depend on the parts alone, in any process and on any machine."""
    digest = hashlib.blake2b(ascii(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "big") >> 1


def take_in(job: Job, store: Store) -> bool:
    """Store each task's sample and fill the temporary table `pending`. Return whether any item has tests to run."""
    db, runs_code = store.db, False
    db.execute("CREATE TEMP TABLE incoming (id TEXT PRIMARY KEY, rank INTEGER, position INTEGER, item TEXT)")
    db.execute("CREATE TEMP TABLE wanted (key INTEGER PRIMARY KEY, rank INTEGER)")
    incoming = store.shared
    if job.limit is not None:
        # The text of an item that is not in the sample must not reach the run.
        incoming = SharedValues(db, "temp.incoming_")
        incoming.create_tables()
    for task in job.tasks:
        digest, size = hashlib.sha256(), 0
        for size, item in enumerate(task.items(), start=1):
            text = dump_item(item if hasattr(task, "data_hash") else _checked(task, item))
            digest.update(text.encode())
            runs_code |= item.query.kind == "code" and bool(item.gold or item.query.tests)
            # A sample is the lowest ranks, so a larger limit holds every item of a smaller one.
            rank, data = stable_number(job.seed, task.name, item.id), json.loads(text)
            if db.execute("SELECT 1 FROM incoming WHERE id = ?", (item.id,)).fetchone():
                raise UsageError(f"The task {task.name} has two items with the id {item.id!r}. Make the ids unique.")
            packed = None if _reconcile(job, store, task, item.id, data) else incoming.pack(data)
            db.execute("INSERT INTO incoming VALUES (?, ?, ?, ?)", (item.id, rank, size, packed))
        if not size:
            raise UsageError(f"The task {task.name} has no questions.")
        lost = "SELECT id FROM items WHERE task = ? AND id NOT IN (SELECT id FROM incoming) LIMIT 1"
        if row := db.execute(lost, (task.name,)).fetchone():
            raise _changed(job, task, f"item {row[0]} was reworded or removed")
        db.execute(
            "INSERT INTO tasks VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET data_hash = excluded.data_hash, rule = excluded.rule, size = excluded.size",
            (
                task.name,
                getattr(task, "data_hash", digest.hexdigest()),
                f"judged by {job.judge.name}" if job.judge and not runs_code else getattr(task, "rule", "match"),
                size,
                getattr(task, "is_test_split", False),
            ),
        )
        if job.limit is not None:
            db.execute(
                "DELETE FROM incoming WHERE id NOT IN (SELECT id FROM incoming ORDER BY rank LIMIT ?)", (job.limit,)
            )
        for item_id, position, text in db.execute(
            "SELECT id, position, item FROM incoming WHERE item IS NOT NULL ORDER BY rank"
        ):
            packed = text if incoming is store.shared else store.shared.pack(incoming.unpack(text))
            db.execute("INSERT INTO items VALUES (NULL, ?, ?, ?, ?)", (task.name, item_id, position, packed))
        db.execute(
            "INSERT INTO wanted SELECT key, rank FROM items JOIN incoming USING (id) WHERE task = ?", (task.name,)
        )
        db.execute("DELETE FROM incoming")

    db.execute("CREATE TEMP TABLE asked (name TEXT)")
    db.executemany("INSERT INTO asked VALUES (?)", [(strategy.name,) for strategy in job.strategies])
    # An item's strategies go together, so that a run stopped early can still be compared. Earlier errors go last,
    # so that a few which always fail cannot hold up the rest.
    db.execute(
        "CREATE TEMP TABLE pending AS SELECT key, name AS strategy FROM wanted CROSS JOIN asked "
        "LEFT JOIN results ON item = key AND strategy = name WHERE outcome IS NULL OR outcome = 'error' "
        "ORDER BY outcome IS NOT NULL, rank, asked.rowid"
    )
    return runs_code


def count_work(store: Store) -> tuple[int, int]:
    """How many results are asked for, and how many of them are still to make."""
    query = "SELECT (SELECT count(*) FROM wanted) * (SELECT count(*) FROM asked), (SELECT count(*) FROM pending)"
    asked, left = store.db.execute(query).fetchone()
    return asked, left


def pending(store: Store) -> Iterator[Unit]:
    # A page at a time: an open cursor would keep SQLite from folding its log back into the database.
    query = (
        "SELECT pending.rowid, key, task, id, item, strategy FROM pending JOIN items USING (key) "
        "WHERE pending.rowid > ? ORDER BY 1 LIMIT ?"
    )
    last = 0
    while page := store.db.execute(query, (last, _PAGE)).fetchall():
        last = page[-1][0]
        for _, key, task, item_id, text, strategy in page:
            yield key, task, store.load_item(item_id, text), strategy


def _reconcile(job: Job, store: Store, task: Task, item_id: str, data: dict[str, Any]) -> bool:
    """Return whether the run already has the item. If it has changed, a log's is judged again and any other refused."""
    row = store.db.execute("SELECT key, item FROM items WHERE task = ? AND id = ?", (task.name, item_id)).fetchone()
    if row is None:
        return False
    key, stored = row[0], store.shared.unpack(row[1])
    # As text, so that 1 differs from true, and NaN equals itself.
    changed = {name for name in stored.keys() | data if json.dumps(stored.get(name)) != json.dumps(data.get(name))}
    # Older runs do not note which part of a message is a source. Where no value is asked for, they inferred a kind.
    changed -= {"inline_sources", *(("kind", "form", "options") if data["form"] == "open" else ())}
    if changed and not job.is_check:
        raise _changed(job, task, f"item {item_id} has another question, answer, source or kind")
    if changed:
        store.db.execute("UPDATE items SET item = ? WHERE key = ?", (store.shared.pack(data), key))
    if changed - {"label"}:
        store.db.execute("DELETE FROM results WHERE item = ?", (key,))
        if store.is_listed:
            store.db.execute("DELETE FROM feedback WHERE key = ?", (key,))
    return True


def _changed(job: Job, task: Task, fault: str) -> UsageError:
    return UsageError(
        f"The data of {task.name} changed since the run {job.out} was made: {fault}. "
        "Rows may only be added. Restore the data and any --system, or start another run in a new folder."
    )


def _schema(given: Any) -> Schema:
    schema = given if isinstance(given, Schema) else Schema(given)
    schema.check()
    return schema


def _checked(task: Task, item: Item) -> Item:
    """For a user's own `Task`; the built-in ones check their rows as they read them."""
    if not isinstance(item, Item) or not isinstance(item.id, str) or isinstance(item.gold, str):
        raise UsageError(
            f"The task {task.name} must yield think2.Item objects, with a str id and a tuple of gold answers."
        )
    query = item.query
    try:
        check_kind(query.kind)
        if query.kind == "json":
            raise UsageError("For JSON, give the query a schema, and the kind of what the JSON holds, such as text.")
        if not query.messages or not query.question.strip():
            raise UsageError("The question is empty.")
        if query.prompt_set not in PROMPT_SETS:
            raise UsageError(f"Its prompt_set must be one of {', '.join(PROMPT_SETS)}.")
        if query.checks:
            raise UsageError("A run cannot store check functions. List them in a plugin's CHECKS.")
        if not (isinstance(query.sources, tuple | list) and all(isinstance(text, str) for text in query.sources)):
            raise UsageError("Its sources must be a tuple of texts.")
        if query.schema is not None:
            # The run stores JSON, so a Pydantic class is kept as its JSON Schema.
            item = replace(item, query=replace(query, schema=_schema(query.schema)))
        for gold in item.gold:
            check_gold(gold, "json" if item.is_json else query.kind, options=query.options or None)
    except UsageError as error:
        raise UsageError(f"Item {item.id} of the task {task.name}: {error}") from None
    return item

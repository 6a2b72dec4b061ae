"""A run's folder: one SQLite database, with any number of readers."""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import astuple, replace
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard

import filelock

from think2.answers import Outcome
from think2.errors import RunError, UsageError
from think2.evaluation.database import connect, connect_to_read, explained, make_private_folder
from think2.evaluation.items import Item
from think2.evaluation.runs.indexing import index
from think2.evaluation.runs.records import Feedback, Score, Stored, TaskInfo, dump_answer, load_item, storable
from think2.evaluation.runs.shared import SharedValues
from think2.reasoning.records.trace import CHECK as CHECK
from think2.reasoning.records.trace import Answer
from think2.settings import Prices

VERSION = 2
DATABASE = "run.sqlite"
LOCK = "run.lock"
RECORDED = "recorded"
"""The one task and the one strategy of a run that `think2 serve --record` made."""
_APPLICATION_ID = 0x74326576
_SCORE_COLUMNS = ", ".join(f"results.{name}" for name in Score._fields)
_FLAGS = [place for place, name in enumerate(Score._fields) if Score.__annotations__[name] is bool]
_OUTCOMES = [place for place, name in enumerate(Score._fields) if name.endswith("outcome")]


class Spent(NamedTuple):
    calls: int
    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int


class Store:
    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder = folder
        self.db = connection
        self.shared = SharedValues(connection)

    def get(self, key: str, default: Any = None) -> Any:
        row = self.db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else default

    def put(self, key: str, value: object) -> None:
        self.db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, json.dumps(value)))

    def tasks(self) -> list[TaskInfo]:
        rows = self.db.execute("SELECT name, data_hash, rule, size, is_test_split FROM tasks ORDER BY rowid")
        return [TaskInfo(name, digest, rule, size, bool(is_test)) for name, digest, rule, size, is_test in rows]

    def strategies(self) -> dict[str, dict[str, Any]]:
        """Each strategy, with the settings that bear on it alone."""
        rows = self.db.execute("SELECT name, settings FROM strategies ORDER BY rowid")
        return {name: json.loads(settings) for name, settings in rows}

    @property
    def is_recording(self) -> bool:
        return RECORDED in self.strategies()

    @property
    def is_listed(self) -> bool:
        """Whether it has the tables of `listing.sql`."""
        return bool(self.db.execute("SELECT 1 FROM sqlite_master WHERE name = 'listing'").fetchone())

    def key_of(self, item_id: str) -> int | None:
        query = "SELECT key FROM tasks CROSS JOIN items ON task = name WHERE id = ?"
        row = self.db.execute(query, (storable(item_id),)).fetchone()
        return row[0] if row else None

    def feedback(self, key: int) -> Feedback | None:
        """Only for a run that is listed."""
        row = self.db.execute("SELECT correct, answer, note, sampled FROM feedback WHERE key = ?", (key,)).fetchone()
        return Feedback(bool(row[0]), row[1], row[2], bool(row[3])) if row else None

    def load_item(self, item_id: str, text: str) -> Item:
        """From the columns `id` and `item`."""
        return load_item(item_id, self.shared.unpack(text))

    def item_counts(self) -> dict[str, int]:
        return dict(self.db.execute("SELECT task, count(*) FROM items GROUP BY task"))

    def paid(self) -> dict[str, Spent]:
        """By model: the calls really made, and their tokens."""
        # Python may write -Infinity for a log-probability, which SQLite does not take for JSON.
        cached = "CASE WHEN json_valid(completion) THEN json_extract(completion, '$.cached_tokens') END"
        rows = self.db.execute(
            # The LIMIT keeps SQLite from merging the queries, and so from sorting whole completions.
            "SELECT model, count(*), sum(prompt_tokens), sum(completion_tokens), coalesce(sum(cached), 0) FROM "
            f"(SELECT model, prompt_tokens, completion_tokens, {cached} AS cached FROM calls LIMIT -1) GROUP BY 1"
        )
        return {model: Spent(*counts) for model, *counts in rows}

    def prices(self) -> dict[str, Prices]:
        """By model. Each is stored as a list: input, output and, if it was given, cached input."""
        return {model: Prices(*each) for model, each in (self.get("prices") or {}).items() if each and None not in each}

    def put_prices(self, prices: Mapping[str, Prices]) -> None:
        self.put("prices", {model: [p for p in astuple(each) if p is not None] for model, each in prices.items()})

    def scores(self) -> Iterator[tuple[str, str, str, Score]]:
        """Yield task, item id, strategy and score, an item's together. Quick: no text is read."""
        query = (
            f"SELECT task, id, strategy, {_SCORE_COLUMNS} FROM results JOIN items ON key = results.item ORDER BY key"
        )
        for task, item_id, strategy, *columns in self.db.execute(query):
            yield task, item_id, strategy, _score(columns)

    def results(self, *, with_feedback: bool = False) -> Iterator[Stored]:
        """Yield every result whole, in the order of the tasks and of their data. Or only those that have feedback."""
        order, is_listed = {name: place for place, name in enumerate(self.strategies())}, self.is_listed
        if with_feedback and not is_listed:
            return
        source = "feedback CROSS JOIN items USING (key)" if with_feedback else "items"
        for task in self.tasks():
            for (key,) in self.db.execute(f"SELECT key FROM {source} WHERE task = ? ORDER BY position", (task.name,)):
                yield from sorted(self._results_of(key, is_listed), key=lambda stored: order[stored.strategy])

    def result(self, key: int) -> Stored | None:
        """The one result of an item of a recording or a checked log."""
        return next(self._results_of(key, self.is_listed), None)

    def _results_of(self, key: int, is_listed: bool) -> Iterator[Stored]:
        rows = self.db.execute(f"SELECT strategy, answer, {_SCORE_COLUMNS} FROM results WHERE item = ?", (key,))
        if not (results := rows.fetchall()):
            return
        task, item = self._item(key)
        time = feedback = None
        if is_listed:
            (time,) = self.db.execute("SELECT max(time) FROM listing WHERE key = ?", (key,)).fetchone()
            if feedback := self.feedback(key):
                item = replace(item, label=feedback.correct, gold=(feedback.answer,) if feedback.answer else item.gold)
        for strategy, answer, *columns in results:
            whole = Answer.model_validate(self.shared.unpack(answer)) if answer else None
            yield Stored(key, task, item, strategy, _score(columns), whole, time, feedback)

    def _item(self, key: int) -> tuple[str, Item]:
        task, item_id, text = self.db.execute("SELECT task, id, item FROM items WHERE key = ?", (key,)).fetchone()
        return task, self.load_item(item_id, text)

    def save(self, key: int, strategy: str, score: Score, answer: Answer | None) -> None:
        with self.transaction():
            # A REPLACE would not run the trigger that takes the old answer out of the listing.
            self.db.execute("DELETE FROM results WHERE item = ? AND strategy = ?", (key, strategy))
            self.insert_result(key, strategy, score, self.shared.pack(dump_answer(answer)) if answer else None)
            if answer and strategy == CHECK and self.is_listed:
                index(self.db, [(key, self._item(key)[1], answer, None)])

    def insert_result(self, key: int, strategy: str, score: Score, packed: str | None) -> None:
        places = ", ".join("?" * (len(score) + 3))
        self.db.execute(f"INSERT INTO results VALUES ({places})", (key, strategy, *score, packed))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Inside another, it is part of that one."""
        if self.db.in_transaction:
            yield
            return
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield


@contextmanager
def reading(folder: str | Path) -> Iterator[Store]:
    """One consistent view of a run, even while it is being written."""
    folder = _existing(Path(folder).expanduser())
    with explained(f"run {folder}", "read"), closing(connect_to_read(folder / DATABASE)) as connection:
        connection.execute("BEGIN")
        if not _is_run(connection, folder):
            raise UsageError(f"The run {folder} has not begun. Run its command again.")
        yield Store(folder, connection)


def is_check_run(path: object) -> bool:
    return _has_strategy(path, CHECK)


def is_recording(path: object) -> bool:
    return _has_strategy(path, RECORDED)


def holds_run(path: object) -> TypeGuard[str | Path]:
    return isinstance(path, str | Path) and os.path.isfile(os.path.join(os.path.expanduser(path), DATABASE))  # noqa: PTH111, PTH113, PTH118 (these never raise)


def _has_strategy(path: object, name: str) -> bool:
    if not holds_run(path):
        return False
    folder = Path(path).expanduser()
    with explained(f"run {folder}", "read"), closing(connect_to_read(folder / DATABASE)) as connection:
        return _is_run(connection, folder) and name in Store(folder, connection).strategies()


@contextmanager
def writing(folder: str | Path, *, create: bool = False) -> Iterator[Store]:
    """For the one process that makes a run's results. A recording's are never made again."""
    folder = Path(folder).expanduser()
    with explained(f"run {folder}", "write"):
        if create and not (folder / DATABASE).exists():
            if folder.is_file() or (folder.is_dir() and any(entry.name != LOCK for entry in folder.iterdir())):
                raise UsageError(f"{folder} already exists and is not a run. Name a new or an empty folder.")
            make_private_folder(folder)
            (folder / DATABASE).touch(mode=0o600)
        else:
            folder = _existing(folder)
        try:
            lock = filelock.FileLock(folder / LOCK, thread_local=False).acquire(blocking=False)
        except filelock.Timeout:
            raise RunError(
                f"Another process is writing the run {folder}. Wait for it, or use another folder."
            ) from None
        with lock, closing(connect(folder / DATABASE, "mode=rwc")) as connection:
            store = _writable(folder, connection)
            if store.is_recording:
                raise UsageError(
                    f"The run {folder} is a recording, and this command would change its answers. "
                    f"To grade its requests, use `think2 eval {folder} --out NEW`."
                )
            yield store


@contextmanager
def annotating(folder: str | Path) -> Iterator[Store]:
    """A recording or a checked log, listed and open for writing. Any number of processes may hold it so."""
    folder = _existing(Path(folder).expanduser())
    with explained(f"run {folder}", "write"), closing(connect(folder / DATABASE, "mode=rw")) as connection:
        if not (_is_run(connection, folder) and Store(folder, connection).strategies().keys() & {CHECK, RECORDED}):
            raise UsageError(f"The run {folder} was made by neither `think2 serve --record` nor `think2 check`.")
        store = _writable(folder, connection)
        # Deleted text is overwritten, and so is the old copy of text that moves.
        connection.execute("PRAGMA secure_delete = ON")
        if not store.is_listed:
            _list(store)
        yield store


def _writable(folder: Path, connection: sqlite3.Connection) -> Store:
    """Upgrade the run, in one transaction. The rows of version 1 are valid as they are: they only share nothing."""
    is_new, store = not _is_run(connection, folder), Store(folder, connection)
    connection.execute("PRAGMA journal_mode = WAL")
    # Under WAL this survives a killed process. A power cut may lose the last commits, but not the file.
    connection.execute("PRAGMA synchronous = NORMAL")
    if _version(connection) < VERSION:
        with store.transaction():
            if _version(connection) < VERSION:
                if is_new:
                    _run_script(connection, "schema.sql")
                store.shared.create_tables()
                connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                connection.execute(f"PRAGMA user_version = {VERSION}")
    return store


def _list(store: Store) -> None:
    with store.transaction():
        if not store.is_listed:  # another process may have come first
            _run_script(store.db, "listing.sql")
            for stored in store.results():
                if stored.answer:
                    index(store.db, [(stored.key, stored.item, stored.answer, None)])


def _run_script(connection: sqlite3.Connection, name: str) -> None:
    """Unlike `executescript`, this stays inside the open transaction."""
    statement = ""
    for line in resources.files(__package__).joinpath(name).read_text(encoding="utf-8").splitlines(keepends=True):
        if sqlite3.complete_statement(statement := statement + line):
            connection.execute(statement)
            statement = ""


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _existing(folder: Path) -> Path:
    folder = folder.parent if folder.name == DATABASE else folder
    if not (folder / DATABASE).is_file():
        raise UsageError(f"{folder} is not a run: it holds no {DATABASE}. Name the folder that was given to --out.")
    return folder


def _is_run(connection: sqlite3.Connection, folder: Path) -> bool:
    """False for an empty database; an error for anyone else's, or a newer one."""
    if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
        return False
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise UsageError(f"{folder / DATABASE} is not a think2 run. Name another folder.")
    if (version := _version(connection)) > VERSION:
        raise UsageError(
            f"The run {folder} is of version {version}; this think2 reads up to {VERSION}. Upgrade think2."
        )
    return True


def _score(columns: list[Any]) -> Score:
    for place in _FLAGS:
        columns[place] = bool(columns[place])
    for place in _OUTCOMES:
        columns[place] = columns[place] and Outcome(columns[place])
    return Score(*columns)

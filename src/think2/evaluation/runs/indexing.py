"""Entering an answer in the tables of `listing.sql`."""

import hashlib
import json
import re
import sqlite3
from collections.abc import Sequence

from think2.evaluation.items import Item
from think2.evaluation.runs.records import storable
from think2.reasoning.records.trace import Answer
from think2.text.words import UNSPACED

PREVIEW_CHARS = 240
SEARCHED_CHARS = 4000
"""Of a longer question or reply, the start and the end can be searched."""
_UNSPACED = re.compile(f"([{UNSPACED}])")


def index(db: sqlite3.Connection, entries: Sequence[tuple[int, Item, Answer, float | None]]) -> None:
    """Each entry is an item's key, the item, its answer, and the time if it was recorded."""
    for key, item, answer, time in entries:
        is_doubted = answer.status in ("doubtful", "abstained")
        doubt = 2 * is_doubted - (0.5 if answer.confidence is None else answer.confidence)
        shuffle = int.from_bytes(hashlib.blake2b(storable(item.id).encode(), digest_size=6).digest())
        faults = {"", *(finding.check for finding in (*answer.findings, *answer.trace.findings) if finding.is_fault)}
        db.executemany(
            "INSERT INTO listing SELECT key, ?2, ?3, CASE correct WHEN 1 THEN 'right' WHEN 0 THEN 'wrong' "
            "ELSE 'unmarked' END, ?4, ?5, ?6, coalesce(?4, -position), ?7 "
            "FROM items LEFT JOIN feedback USING (key) WHERE key = ?1",
            [(key, fault, answer.status, time, answer.confidence, doubt, shuffle) for fault in faults],
        )
    # Together and last, since a statement that runs a trigger makes SQLite write out the words that it holds.
    rows = [(key, *_searched(item, answer)) for key, item, answer, _ in entries]
    db.executemany("INSERT INTO search (rowid, question, words) VALUES (?, ?, ?)", rows)


def _searched(item: Item, answer: Answer) -> tuple[str, str]:
    question = item.query.user_message
    for source in item.query.inline_sources:
        question = question.replace(source, "…") if source else question
    calls = (json.dumps(call.get("function"), ensure_ascii=False) for call in answer.tool_calls)
    texts = (_ends(text, SEARCHED_CHARS) for text in (item.id, question, answer.text, " ".join(calls)))
    return storable(_ends(question.strip(), PREVIEW_CHARS)), spaced(" ".join(texts))


def spaced(text: str) -> str:
    """SQLite splits words at spaces, so each character of a script without them is made a word."""
    return text if text.isascii() else " ".join(_UNSPACED.split(storable(text)))


def _ends(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]} … {text[-most // 2 :]}"

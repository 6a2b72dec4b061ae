"""What a person or an application says of a stored answer."""

from pathlib import Path
from types import EllipsisType

from think2.errors import UsageError
from think2.evaluation.runs.records import Feedback, storable
from think2.evaluation.runs.store import annotating

__all__ = ["MAX_ANSWER_CHARS", "MAX_NOTE_CHARS", "ChangedError", "Feedback", "UnknownItemError", "give_feedback"]

MAX_ANSWER_CHARS = 100_000
MAX_NOTE_CHARS = 10_000


class UnknownItemError(UsageError):
    """The run holds no answer with this id."""


class ChangedError(UsageError):
    """The answer's feedback is no longer the one that the caller saw."""

    def __init__(self, current: Feedback | None) -> None:
        super().__init__(
            "Someone else has just marked this reply. Their mark is now shown; mark it again to change it."
        )
        self.current = current


def give_feedback(
    folder: str | Path, item_id: str, feedback: Feedback | None, *, seen: Feedback | EllipsisType | None = ...
) -> None:
    """Store feedback on an answer, or remove it with `None`. Safe while the run is being written.

    With `seen`, it replaces exactly that feedback. Without, it keeps the texts of earlier feedback that it agrees with.
    """
    answer = _text("answer", feedback.answer if feedback else None, MAX_ANSWER_CHARS)
    note = _text("note", feedback.note if feedback else None, MAX_NOTE_CHARS)
    with annotating(folder) as store, store.transaction():
        if (key := store.key_of(item_id)) is None:
            raise UnknownItemError(f"The run has no answer with the id {item_id!r:.100}. It may have expired.")
        earlier = store.feedback(key)
        if seen is not ... and seen != earlier:
            raise ChangedError(earlier)
        if feedback is None:
            store.db.execute("DELETE FROM feedback WHERE key = ?", (key,))
        else:
            if seen is ... and earlier and earlier.correct == feedback.correct:
                answer, note = answer or earlier.answer, note or earlier.note
            sampled = feedback.sampled or bool(seen is ... and earlier and earlier.sampled)
            row = (key, feedback.correct, answer, note, sampled)
            store.db.execute("INSERT OR REPLACE INTO feedback VALUES (?, ?, ?, ?, ?)", row)
        marked = "unmarked" if feedback is None else "right" if feedback.correct else "wrong"
        store.db.execute("UPDATE listing SET marked = ? WHERE key = ?", (marked, key))


def _text(name: str, text: str | None, most: int) -> str | None:
    if text and len(text) > most:
        raise UsageError(f"The {name} has {len(text):,} characters, and the most is {most:,}. Shorten it.")
    return storable(text) if text and text.strip() else None

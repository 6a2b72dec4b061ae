"""Handing pairs to people, and taking their ratings in. Each function is one transaction."""

import hashlib
import json
import secrets
import time
from typing import NamedTuple

from think2.errors import UsageError
from think2.study.records import Side, Texts, opposite
from think2.study.rubric import checked_answers
from think2.study.store import Study

HOLD_SECONDS = 30 * 60
"""A pair goes back to the pool after this long without a sign of its rater."""
IDLE_SECONDS = 5 * 60
"""A longer time without a sign of the rater is not counted as time spent on the pair."""
_CODE_LETTERS = "23456789ABCDEFGHJKMNPQRSTVWXYZ"  # none that can be misread
_COUNTS = "(answers IS NOT NULL OR held_until > :now)"


class UnknownRaterError(UsageError):
    """No rater has this token, or the rater has withdrawn."""


class Assignment(NamedTuple):
    id: str
    side: Side
    texts: Texts


class RaterStatus(NamedTuple):
    done: int
    total: int
    current: Assignment | None
    code: str | None
    """The completion code, from the first time that the rater has rated a pair and there is no other to give them."""
    may_get_more: bool = False
    """Whether a pair that they could rate still lacks a rating."""


class Progress(NamedTuple):
    pairs: int
    pairs_complete: int
    ratings_wanted: int
    ratings_missing: int
    ratings: int
    in_hand: int
    raters: list[tuple[str, int, bool]]
    """Each one's completion code, number of ratings, and whether they have finished."""


def join(study: Study) -> str:
    """Enrol someone who has consented. Only a digest of the token is kept."""
    token = secrets.token_hex(16)
    code = "-".join("".join(secrets.choice(_CODE_LETTERS) for _ in range(4)) for _ in range(3))
    with study.transaction():
        study.db.execute("INSERT INTO raters VALUES (?, ?, ?, 0)", (secrets.token_hex(6), _digest(token), code))
    return token


def status(study: Study, token: str, *, more: bool = False) -> RaterStatus:
    """The rater's pair in hand, whose hold this renews; or else a new one. One who has finished must ask for `more`."""
    db, now = study.db, time.time()
    with study.transaction():
        rater, code, finished = _rater(study, token)
        [done] = db.execute("SELECT count(answers) FROM assignments WHERE rater = ?", (rater,)).fetchone()
        total = min(study.design.per_rater, db.execute("SELECT max(id) FROM pairs").fetchone()[0])
        held = db.execute("SELECT id, pair, side FROM assignments WHERE rater = ? AND answers IS NULL", (rater,))
        wants_one = done < total and (more or not finished)
        if current := held.fetchone() or (_assign(study, rater, now) if wants_one else None):
            assignment, pair, side = current
            _renew(study, assignment, now)
            return RaterStatus(done, total, Assignment(assignment, side, study.texts(pair)), code if finished else None)
        db.execute("UPDATE raters SET finished = 1 WHERE id = ? AND ? AND NOT finished", (rater, done))
        return RaterStatus(done, total, None, code if done else None, done < total and _has_unrated_pair(study, rater))


def withdrawal_code(token: str) -> str:
    """For a rater who leaves early. Unlike the completion code, it is no proof of having finished."""
    return "-".join(_digest(token)[at : at + 4] for at in (0, 4, 8)).upper()


def submit(study: Study, token: str, assignment: str, answers: object) -> bool:
    """Whether these answers are the stored ones: the first rating of an assignment stands.

    A late rating is kept, though another rater may have had the pair.
    """
    text = json.dumps(checked_answers(answers))
    with study.transaction():
        mine = {"id": assignment, "rater": _rater(study, token)[0]}
        stored = study.db.execute("SELECT answers FROM assignments WHERE id = :id AND rater = :rater", mine).fetchone()
        if not stored:
            raise UsageError("This pair was not given to you. Reload the page.")
        _renew(study, assignment, now := time.time())
        study.db.execute(
            "UPDATE assignments SET answers = ?, seconds = max(0, round(? - issued)), issued = NULL, held_until = NULL "
            "WHERE id = ? AND answers IS NULL",
            (text, now, assignment),
        )
    return stored[0] is None or bool(json.loads(stored[0]) == answers)


def withdraw(study: Study, *, token: str = "", code: str = "") -> int | None:
    """Delete a rater and all their ratings. Return how many there were, or `None` if there is no such rater."""
    letters = "".join(letter for letter in code.upper() if letter.isascii() and letter.isalnum())
    with study.transaction():
        codes = "replace(code, '-', ''), upper(substr(token_digest, 1, 12))"
        query = f"SELECT id FROM raters WHERE token_digest = ? OR ? IN ({codes})"
        if (rater := study.db.execute(query, (_digest(token), letters)).fetchone()) is None:
            return None
        [count] = study.db.execute("SELECT count(answers) FROM assignments WHERE rater = ?", rater).fetchone()
        study.db.execute("DELETE FROM raters WHERE id = ?", rater)
    study.scrub()
    return int(count)


def progress(study: Study) -> Progress:
    with study.transaction(writes=False):
        pairs = study.db.execute(
            "SELECT wanted, count(answers) FROM pairs LEFT JOIN assignments ON pair = pairs.id GROUP BY pairs.id"
        ).fetchall()
        [in_hand] = study.db.execute("SELECT count(*) FROM assignments WHERE held_until > ?", (time.time(),)).fetchone()
        raters = study.db.execute(
            "SELECT code, count(answers), finished FROM raters LEFT JOIN assignments ON rater = raters.id "
            "GROUP BY raters.id ORDER BY code"
        ).fetchall()
    return Progress(
        pairs=len(pairs),
        pairs_complete=sum(rated >= wanted for wanted, rated in pairs),
        ratings_wanted=sum(wanted for wanted, _ in pairs),
        ratings_missing=sum(max(0, wanted - rated) for wanted, rated in pairs),
        ratings=sum(rated for _, rated in pairs),
        in_hand=in_hand,
        raters=[(code, count, bool(finished)) for code, count, finished in raters],
    )


def _assign(study: Study, rater: str, now: float) -> tuple[str, int, Side] | None:
    """A question new to the rater if there is one, as a trace seen twice would stand out; then the neediest pair."""
    found = study.db.execute(
        f"""
        SELECT pairs.id, first_side, count(side), total(side = first_side)
        FROM pairs LEFT JOIN assignments ON pair = pairs.id AND {_COUNTS}
        WHERE pairs.id NOT IN (SELECT pair FROM assignments WHERE rater = :rater)
        GROUP BY pairs.id HAVING count(side) < wanted
        ORDER BY question IN (SELECT question FROM assignments JOIN pairs ON pair = pairs.id WHERE rater = :rater),
            count(side) - wanted, pairs.id
        LIMIT 1
        """,
        {"rater": rater, "now": now},
    ).fetchone()
    if found is None:
        return None
    pair, first_side, given, on_first_side = found
    assignment, side = secrets.token_hex(12), opposite(first_side) if 2 * on_first_side > given else first_side
    study.db.execute(
        "INSERT INTO assignments (id, rater, pair, side, issued) VALUES (?, ?, ?, ?, ?)",
        (assignment, rater, pair, side, now),
    )
    return assignment, pair, side


def _renew(study: Study, assignment: str, now: float) -> None:
    """Note a sign of the rater. `issued` moves on by any time away, so that `seconds` leaves it out."""
    study.db.execute(
        "UPDATE assignments SET issued = issued + CASE WHEN :until - held_until > :idle THEN :until - held_until "
        "ELSE 0 END, held_until = :until WHERE id = :id AND answers IS NULL",
        {"until": now + HOLD_SECONDS, "idle": IDLE_SECONDS, "id": assignment},
    )


def _has_unrated_pair(study: Study, rater: str) -> bool:
    query = """
        SELECT 1 FROM pairs LEFT JOIN assignments ON pair = pairs.id
        GROUP BY pairs.id HAVING count(answers) < wanted AND NOT total(rater = ?)
    """
    return study.db.execute(query, (rater,)).fetchone() is not None


def _rater(study: Study, token: str) -> tuple[str, str, bool]:
    row = study.db.execute("SELECT id, code, finished FROM raters WHERE token_digest = ?", (_digest(token),)).fetchone()
    if row is None:
        raise UnknownRaterError("You are not enrolled in this study.")
    return row[0], row[1], bool(row[2])


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()

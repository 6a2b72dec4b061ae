"""A recording on disk: what expires, what other commands do with it, and what it exports."""

import csv
import io
import json
import random
import re
from pathlib import Path

import pytest

from tests.evaluation.report.made import make_run
from tests.proxy.replies import SHOP_TOOLS, call_to
from tests.recordings import START, make_recording
from think2.errors import UsageError
from think2.evaluation.runs.expiry import DAY, expire
from think2.evaluation.runs.feedback import Feedback, give_feedback
from think2.evaluation.runs.listing import counts, find
from think2.evaluation.runs.store import annotating, reading


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def user(text):
    return {"role": "user", "content": text}


def on_disk(folder):
    return b"".join(path.read_bytes() for path in Path(folder).iterdir())


def test_expired_text_leaves_the_files():
    chance, old = random.Random(0), 40

    def text(number):
        kept = number >= old or number % 7 == 0
        return f"{number}{'stays' if kept else 'zzgone'}{number} pad " * chance.choice((1, 8, 30, 100))

    rows = [
        {"messages": [user("Shared by all. " * 20), user(text(n))], "text": text(n), "sources": [text(n)]}
        | ({"feedback": Feedback(True)} if n % 7 == 0 else {})
        for n in range(old + 10)
    ]
    make_recording("run", rows)
    with annotating("run") as store:
        before = [each for each in store.results() if "stays" in each.answer.text]
        assert b"zzgone" in on_disk("run")
        list(expire(store, START + old))
        assert re.findall(rb"zzgone\d*", on_disk("run")) == []
        assert store.db.execute("PRAGMA freelist_count").fetchone() == (0,)
        assert list(store.results()) == before
        assert counts(store).total == store.tasks()[0].size == len(before)
        assert [row.id for row in find(store, search="7stays7")] == ["chatcmpl-7"]


def test_a_message_lasts_as_long_as_its_last_user():
    turns = [user(f"Turn {name}. " * 40) for name in "ABC"]
    rows = [{"messages": messages} for messages in (turns[:2], turns, [turns[2], turns[0]])]
    make_recording("run", [*rows[:2], rows[2] | {"feedback": Feedback(True)}])
    with annotating("run") as store:
        list(expire(store, START + 1))
        assert [list(each.item.query.messages) for each in store.results()] == [row["messages"] for row in rows[1:]]
        list(expire(store, START + DAY + 1))
        assert [f"Turn {name}".encode() in on_disk("run") for name in "ABC"] == [True, False, True]
        give_feedback("run", "chatcmpl-2", None)
        list(expire(store, START + 2 * DAY + 1))
        assert b"Turn" not in on_disk("run")
        assert not store.db.execute("SELECT 1 FROM lists UNION ALL SELECT 1 FROM uses").fetchall()


def test_an_expiry_that_was_cut_short_is_finished_by_the_next():
    make_recording("run", [{"question": "zzgone"}, {}])
    with annotating("run") as store:
        next(expire(store, START + 1))
    with annotating("run") as store:
        list(expire(store, START + 1))
    assert b"zzgone" not in on_disk("run")


def test_large_media_are_left_out_and_any_text_is_kept(cli, server):
    def image(url):
        return {"type": "image_url", "image_url": {"url": url}}

    parts = [{"type": "text", "text": "Look \ud83d\0"}, image("https://example.com/a.png")]
    make_recording("run", [{"messages": [user([*parts, image("data:image/png;base64," + "A" * 900_000)])]}])
    with reading("run") as store:
        [stored] = store.results()
    for messages in (stored.item.query.messages, stored.answer.trace.calls[0].messages):
        assert messages[0]["content"] == [*parts, {"type": "not_recorded", "was": "image_url", "characters": 900_069}]
    assert len(on_disk("run")) < 300_000
    give_feedback("run", "chatcmpl-0", Feedback(True))
    assert "1 with an image or a file that was not recorded" in cli("eval", "run", "--out", "new", *server.flags).err


def test_another_kind_of_run_is_not_recorded_into():
    make_run("run", {"task": {"plain": "c"}})
    with pytest.raises(UsageError, match="another command"):
        make_recording("run", [{}])


@pytest.mark.parametrize("command", ["rescore run", "study create run --out study", "eval demo --out run"])
def test_commands_that_cannot_work_on_a_recording_say_so(cli, server, command):
    make_recording("run", [{}])
    result = cli(*command.split(), *(server.flags if command.startswith("eval") else ()))
    assert (result.code, "recording" in result.err, server.requests) == (2, True, [])
    with reading("run") as store:
        assert len(list(store.results())) == 1


def test_export(cli):
    rows = [
        {"question": "6 * 7?", "text": "48", "status": "checked", "feedback": Feedback(False, "42", "A slip.")},
        {"question": "2 + 2?", "text": "4", "feedback": Feedback(True)},
        {"question": "3 + 3?", "text": "6", "status": "checked"},
    ]
    make_recording("run", rows)

    def exported(*flags):
        return [json.loads(line) for line in cli("export", "run", *flags).out.splitlines()]

    expected = {"id": "chatcmpl-0", "time": "2026-01-01T00:00:00.000+00:00", "gold": "42", "note": "A slip."}
    assert exported()[0].items() >= (expected | {"label": False}).items()
    assert next(csv.DictReader(io.StringIO(cli("export", "run", "--format", "csv").out))).items() >= expected.items()
    assert [row["completion"][0]["content"] for row in exported("--format", "sft", "--by", "label")] == ["42", "4"]
    [pair] = exported("--format", "dpo")
    assert [pair[side][0]["content"] for side in ("prompt", "chosen", "rejected")] == ["6 * 7?", "42", "48"]


@pytest.mark.parametrize(("file_format", "side"), [("sft", "completion"), ("dpo", "chosen")])
def test_a_typed_answer_is_exported_only_in_the_form_of_a_reply(cli, file_format, side):
    called, said = {"text": "", "tool_calls": [call_to("refund", amount=500)]}, {"text": "It costs $15."}
    typed = [(called, 'refund({"amount": 50})'), (called, "Which order is it?"), (said, "It costs $18.")]
    typed += [(called, "refund(amount: 50)"), (called, 'refnud({"amount": 50})'), (called, "50"), (said, "18")]
    make_recording("run", [row | {"tools": SHOP_TOOLS, "feedback": Feedback(False, text)} for row, text in typed])
    result = cli("export", "run", "--format", file_format, "--by", "label")
    call, *texts = (json.loads(line)[side][0] for line in result.out.splitlines())
    assert (call["content"], call["tool_calls"][0]["function"]) == ("", call_to("refund", amount=50)["function"])
    assert [each["content"] for each in texts] == ["Which order is it?", "It costs $18."]
    assert re.search("as a call.*left out: 3.*bare value.*left out: 1", " ".join(result.err.split()))


def test_after_a_tool_result_the_question_is_the_users(cli):
    turns = [{"role": "user", "content": "Where is my parcel?"}, {"role": "tool", "content": '{"late": true}'}]
    make_recording("run", [{"messages": turns}])
    assert json.loads(cli("export", "run").out)["question"] == "Where is my parcel?"
    with reading("run") as store:
        assert store.db.execute("SELECT question FROM search('parcel')").fetchall() == [("Where is my parcel?",)]

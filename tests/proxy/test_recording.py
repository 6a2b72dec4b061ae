"""`serve --record` and POST /v1/feedback"""

import re
import shutil
import stat
import sys
import time

import pytest

from tests.recordings import make_recording
from tests.scripted import wait_until
from think2.errors import UsageError
from think2.evaluation.runs.feedback import Feedback
from think2.evaluation.runs.store import Store, annotating, is_recording, reading
from think2.proxy import recorder
from think2.proxy.options import ProxyOptions

QUESTION = [{"role": "user", "content": "What is 17 * 23?"}]
CHAT = {"model": "think2", "messages": QUESTION}
CHECK = {"question": QUESTION, "answer": "17 * 23 = 381", "max_calls": 0}
KEY = {"Authorization": "Bearer the-serve-key"}


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    for name, seconds in {"BATCH": 0.005, "RETRY": 0.01, "LOCK": 0.05, "LOOKUP": 0.05}.items():
        monkeypatch.setattr(recorder, f"{name}_SECONDS", seconds)


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


def stored(run):
    with reading(run) as store:
        return {each.item.id: each for each in store.results()}


def metric(proxy, name):
    found = re.search(rf"(?m)^think2_{re.escape(name)} (.+)$", proxy.raw("/metrics").text)
    return float(found[1]) if found else 0


def test_every_api_is_recorded_and_takes_feedback_at_once(start, server, run):
    server.script("17 * 23 = 391")
    client = {"api_key": "the-upstream-key", "input_price": 1, "output_price": 2}
    proxy = start(client, record=run, serve_key="the-serve-key")
    apis = {"chat/completions": CHAT, "messages": CHAT | {"max_tokens": 99}}
    apis["responses"] = {"model": "think2", "input": QUESTION}
    requests = [(f"/v1/{api}", body | {"stream": stream}) for api, body in apis.items() for stream in (False, True)]
    for path, body in [*requests, ("/chat/ask", {"messages": QUESTION, "documents": []}), ("/v1/check", CHECK)]:
        reply_id = re.search(r'"id":"(\w+[-_]\w{24})"', proxy.raw(path, body, KEY | {"X-Own": "the-header"}).text)[1]
        feedback = {"id": reply_id, "correct": False, "answer": "391", "note": path}
        assert proxy.raw("/v1/feedback", feedback, KEY).json == {"id": reply_id, "correct": False}
    assert proxy.raw("/v1/feedback", feedback).status == 401
    *answered, checked = stored(run).values()
    assert [each.feedback.note for each in answered] == [*(path for path, _ in requests), "/chat/ask"]
    for each in answered:
        assert (list(each.item.query.messages), each.item.query.asks_for_value) == (QUESTION, False)
        assert (each.answer.text, each.score.status) == ("17 * 23 = 391", "checked")
        assert each.answer.findings
        assert each.score.cost > 0
    assert (checked.item.reply["text"], checked.score.status) == (CHECK["answer"], "doubtful")
    assert not re.search(rb"the-(serve|upstream|header)", b"".join(path.read_bytes() for path in run.iterdir()))
    if sys.platform != "win32":
        modes = [stat.S_IMODE(path.stat().st_mode) for path in (run, *run.glob("run.sqlite*"))]
        assert modes == [0o700, 0o600, 0o600, 0o600]


def test_feedback_waits_for_another_worker(start, run, monkeypatch):
    monkeypatch.setattr(recorder, "BATCH_SECONDS", 0.1)
    monkeypatch.setattr(recorder, "LOOKUP_SECONDS", 10)
    one, other = start(record=run), start(record=run)
    reply_id = one.raw("/v1/check", CHECK).json["id"]
    assert other.raw("/v1/feedback", {"id": reply_id, "correct": True}).status == 200
    assert stored(run)[reply_id].feedback == Feedback(True)


def test_feedback_on_a_folder_that_has_gone_may_be_retried(start, run, monkeypatch):
    monkeypatch.setattr(recorder, "RETRY_SECONDS", 60)
    proxy = start(record=run)
    reply_id = proxy.raw("/v1/check", CHECK).json["id"]
    wait_until(lambda: metric(proxy, "recorded_total") == 1)
    run.rename(run.with_name("moved"))
    reply = proxy.raw("/v1/feedback", {"id": reply_id, "correct": True})
    assert (reply.status, str(run) in reply.text) == (503, False)


def test_a_corrected_stream_that_is_marked_right_is_no_example(start, server, run, cli, tmp_path):
    server.script("17 * 23 = 381", "Correction: 17 * 23 = 391")
    proxy = start(record=run)
    reply_id = re.search(r'"id":"([\w-]+)"', proxy.raw("/v1/chat/completions", CHAT | {"stream": True}).text)[1]
    proxy.raw("/v1/feedback", {"id": reply_id, "correct": True})
    assert "381" in stored(run)[reply_id].answer.text
    exported = cli("export", run, "--format", "sft", "--by", "label")
    assert ("381" in exported.out, "mistake before its correction" in exported.err) == (False, True)
    assert "1 with a mistake and its correction" in cli("eval", run, "--out", tmp_path / "new", *server.flags).err


def test_bad_feedback_is_explained(start, run):
    proxy, sound = start(record=run), {"id": "chatcmpl-1", "correct": True}
    for body, status, param in [
        (sound, 404, "id"),
        ({"id": "a"}, 400, "correct"),
        (sound | {"correct": "no"}, 400, "correct"),
        (sound | {"id": "a" * 201}, 400, "id"),
        (sound | {"note": "a" * 10_001}, 400, "note"),
        (sound | {"answer": "a" * 100_001}, 400, "answer"),
        (sound | {"sampled": True}, 400, "sampled"),
    ]:
        reply = proxy.raw("/v1/feedback", body)
        assert (reply.status, reply.json["error"]["param"]) == (status, param)
    assert "--record" in start().raw("/v1/feedback", sound).json["error"]["message"]


@pytest.mark.parametrize("fault", ["locked", "full"])
def test_a_recording_that_cannot_be_written_stops_loudly_and_resumes(start, run, monkeypatch, capsys, fault):
    def record_on_a_full_disk(store, entries):
        store.db.execute("PRAGMA max_page_count = 1")  # SQLite raises that to the present size
        record(store, entries)

    record, proxy = recorder.record, start(record=run)
    monkeypatch.setattr(recorder, "MAX_WAITING", 2)
    proxy.raw("/v1/check", CHECK)
    wait_until(lambda: metric(proxy, "recorded_total") == 1)
    with annotating(run) as other, monkeypatch.context() as patch:
        if fault == "locked":
            other.db.execute("BEGIN IMMEDIATE")
        else:
            patch.setattr(recorder, "record", record_on_a_full_disk)
        replies = [proxy.raw("/v1/check", CHECK | {"system": "Be brief. " * 1000}) for _ in range(3)]
        wait_until(lambda: metric(proxy, "recording_stopped") == 1)
    wait_until(lambda: metric(proxy, "recording_stopped") == 0)
    assert [reply.json["id"] in stored(run) for reply in replies] == [True, True, False]
    assert metric(proxy, 'not_recorded_total{reason="backlog"}') == 1
    log = capsys.readouterr().err
    events = sorted(re.findall(r'"event":"recording_(\w+)"', log))
    assert (events, f"is {fault}" in log) == (["lost_to_backlog", "resumed", "stopped"], True)


def test_one_request_that_cannot_be_stored_loses_no_other(start, run, monkeypatch):
    def insert_result(store, key, strategy, score, packed):
        if score.status == "doubtful":
            raise ValueError
        insert(store, key, strategy, score, packed)

    insert = Store.insert_result
    monkeypatch.setattr(Store, "insert_result", insert_result)
    monkeypatch.setattr(recorder, "BATCH_SECONDS", 60)
    proxy = start(record=run)
    ids = [proxy.raw("/v1/check", CHECK | {"answer": f"17 * 23 = {n}"}).json["id"] for n in (391, 381, 391)]
    proxy.stop()
    proxy.join()
    assert list(stored(run)) == ids[::2]


@pytest.mark.skipif(sys.platform == "win32", reason="an open database cannot be deleted there")
def test_a_deleted_recording_is_begun_again(start, run):
    proxy = start(record=run)
    proxy.raw("/v1/check", CHECK)
    wait_until(lambda: metric(proxy, "recorded_total") == 1)
    shutil.rmtree(run.rename(run.with_name("old")))
    reply_id = proxy.raw("/v1/check", CHECK).json["id"]
    wait_until(lambda: is_recording(run) and list(stored(run)) == [reply_id])


@pytest.mark.parametrize(
    ("before", "flag", "kept"),
    [({}, None, ["20"]), ({"keep_days": 50}, None, ["20", "40"]), ({"keep_days": 50}, 9, [])],
)
def test_a_restart_continues_and_deletes_what_is_old(start, run, before, flag, kept):
    make_recording(run, [{"id": str(days), "time": time.time() - days * 86400} for days in (20, 40, 60)], **before)
    reply_id = start(record=run, keep_days=flag).raw("/v1/check", CHECK).json["id"]
    wait_until(lambda: list(stored(run)) == [*kept, reply_id])


def test_the_profile_is_stored(start, run, request):
    proxy = start({"profile": request.path.parents[1] / "release/a59d0e5/profile.json"}, record=run)
    proxy.raw("/v1/check", CHECK)
    wait_until(lambda: stored(run))
    with reading(run) as store:
        assert store.get("profile") == proxy.app.service.client.setup.profile.model_dump(mode="json")


@pytest.mark.parametrize("options", [{"keep_days": 7}, {"record": "run", "keep_days": 0}])
def test_bad_options(options):
    with pytest.raises(UsageError, match="--keep-days"):
        ProxyOptions(**options)


def test_any_json_value_is_an_answer(start, run):
    proxy = start(record=run)
    reply_id = proxy.raw("/v1/check", CHECK).json["id"]
    for answer, text in [(None, None), (18, "18"), (0, "0"), (False, "false"), ({"by": "Ø"}, '{"by": "Ø"}')]:
        assert proxy.raw("/v1/feedback", {"id": reply_id, "correct": False, "answer": answer}).status == 200
        assert stored(run)[reply_id].feedback.answer == text

import http.client
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from tests.study import made
from tests.study.made import fetch
from think2.markup import to_html
from think2.study import assignments, briefing, store


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return made.study(tmp_path_factory.mktemp("served") / "study", [made.pair(n) for n in range(1, 41)])


@pytest.fixture(scope="module")
def links(folder):
    with made.served(folder) as both:
        yield both


def join(link):
    return fetch(f"{link}/join", {"consent": True})[1]["token"]


def test_nothing_that_a_rater_gets_names_an_arm(links):
    link, token = links[0], join(links[0])
    got, shapes = [fetch(link), fetch(f"{link}/briefing")], set()
    for _ in range(10):
        got += [fetch(f"{link}/next", {}, token)]
        pair = got[-1][1]["pair"]
        shapes.add((*pair, "alpha" in str(pair["a"])))
        got += [fetch(f"{link}/ratings", {"id": pair["id"], "answers": made.answers()}, token)]
    got += [fetch(f"{link}/next", {}, token)]
    assert {status for status, _ in got} == {200}
    assert shapes == {("id", "question", "a", "b", "rubric", is_first) for is_first in (True, False)}
    assert [word for word in ("brown", "zephyrus", "think2") if word in json.dumps(got).lower()] == []
    assert [word for word in ("cot", "strategy", "baseline", "sums") if word in json.dumps(got[1:])] == []
    assert got[-1][1]["code"] in fetch(links[1])[1]


def test_each_link_opens_only_its_own_page(links):
    origin, token = links[0].removesuffix("/rate/come-in"), join(links[0])
    for path in (
        "/",
        "/docs",
        "/openapi.json",
        "/rate/mine",
        "/rate/%C3%A9",
        "/progress/come-in",
        f"/progress/{token}",
    ):
        assert fetch(origin + path, token=token)[0] == 404
    assert fetch(f"{origin}/rate/other/join", {"consent": True})[0] == 404
    assert fetch(f"{links[0]}/join", {"consent": "no"})[0] == 400
    assert fetch(f"{links[0]}/next", {}, "mine")[0] == 401


def test_bad_ratings_are_refused(links):
    link, token, good = links[0], join(links[0]), made.answers()
    given_id = fetch(f"{link}/next", {}, token)[1]["pair"]["id"]
    wrong = [
        None,
        good | {"a": {}},
        good | {"name": "Kim"},
        good | {"a": made.SOUND | {"error": ["no"]}},
        good | {"b": made.SOUND | {"improved": "yes"}},
    ]
    bodies = [{"id": given_id, "answers": each} for each in wrong]
    bodies += [{"id": each, "answers": good} for each in (None, [1], "\ud800")] + [b"\xff", b"[]", b"[" * 4000]
    assert {fetch(f"{link}/ratings", body, token)[0] for body in bodies} == {400}
    assert fetch(f"{link}/ratings", b" " * 5000, token)[0] == 413
    assert fetch(f"{link}/next", {}, token)[1]["done"] == 0


def test_a_withdrawal_is_confirmed_only_to_a_rater(links):
    link, token = links[0], join(links[0])
    status, reply = fetch(f"{link}/withdraw", {})
    assert (status, "nothing was deleted" in reply["error"]) == (400, True)
    assert [fetch(f"{link}/withdraw", {}, token)[0] for _ in range(2)] == [200, 200]
    assert fetch(f"{link}/next", {}, token)[0] == 401


def test_joining_has_a_limit(folder, monkeypatch):
    monkeypatch.setattr("think2.study.web.app.MAX_JOINS_A_MINUTE", 2)
    with made.served(folder) as (link, _):
        assert [fetch(f"{link}/join", {"consent": True})[0] for _ in range(3)] == [200, 200, 429]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_briefing_can_be_edited_while_serving(folder, links, encoding):
    (folder / briefing.FILE).write_bytes(f"#\xa0Café\r\n\r\n{encoding}\r\n".encode(encoding))
    expected = {"briefing": to_html(f"# Café\n\n{encoding}")}
    assert fetch(f"{links[0]}/briefing")[1] == expected
    (folder / briefing.FILE).unlink()
    assert fetch(f"{links[0]}/briefing")[1] == expected
    briefing.write_default(folder, 10)


def test_a_port_in_use_is_named(folder, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("study", "serve", folder, "--port", taken.getsockname()[1])
    assert (result.code, result.out) == (2, "")
    assert "Choose another --port" in result.err


def test_fifty_raters_and_a_killed_server_lose_no_acknowledged_rating(tmp_path):
    folder = made.study(tmp_path / "study", [made.pair(n, wanted=1 + (n <= 20)) for n in range(1, 81)], per_rater=2)
    acknowledged, restarted = {}, threading.Event()

    def insist(url, body, token=""):
        try:
            status, reply = fetch(url, body, token)
        except (OSError, http.client.HTTPException):
            assert restarted.wait(120)
            status, reply = fetch(url, body, token)
        assert status == 200
        return reply

    def rater(process, link, number):
        token = insist(f"{link}/join", {"consent": True})["token"]
        while pair := (state := insist(f"{link}/next", {}, token))["pair"]:
            rating = {
                "id": pair["id"],
                "answers": made.answers("ab"[number % 2], ("strategy", "tie")[state["done"] % 2]),
            }
            for _ in range(1 + (number % 5 == 0)):
                insist(f"{link}/ratings", rating, token)
            acknowledged[pair["id"]] = rating["answers"]
            if len(acknowledged) >= 30:
                process.kill()
        return state["code"]

    def stored():
        with store.opened(folder) as study:
            rows = study.db.execute("SELECT id, answers FROM assignments WHERE answers IS NOT NULL")
            return {key: json.loads(text) for key, text in rows}, assignments.progress(study)

    with ThreadPoolExecutor(50) as pool:
        with made.command_serving(folder) as (process, link):
            raters = [pool.submit(rater, process, link, number) for number in range(50)]
            process.wait(120)
            assert "127.0.0.1:" not in process.stderr.read()
        before = dict(acknowledged)
        assert 30 <= len(before) < 100
        assert before.items() <= stored()[0].items()
        with made.served(folder, urlsplit(link).port) as (same_link, _):
            restarted.set()
            codes = {each.result() for each in raters}
    ratings, progress = stored()
    assert (same_link, len(codes), ratings) == (link, 50, acknowledged)
    assert progress.ratings + progress.ratings_missing == 100
    # The last rater of all may be left with only pairs that they have rated.
    assert progress.ratings_missing <= 2

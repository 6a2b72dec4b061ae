import asyncio
import math
import threading
import time
from contextlib import ExitStack, suppress

import pytest

import think2
from tests.scripted import Fail, Say, Scripted, arithmetic, free_port
from think2.errors import TransportError
from think2.models.hosts import Hosts
from think2.models.server import ServerModel
from think2.settings import Endpoint


@pytest.fixture
def other():
    scripted = Scripted()
    yield scripted
    scripted.stop()


async def ask_many(count, at_once, **settings):
    async with think2.AsyncClient("scripted", strategy="plain", **settings) as client:
        numbers = iter(range(count))

        async def caller():
            return [(await client.ask(f"What is {n} + 0?")).value for n in numbers]

        values = await asyncio.gather(*(caller() for _ in range(at_once)))
    assert sorted(int(value) for each in values for value in each) == list(range(count))


async def test_calls_go_to_the_least_busy_server(server, other):
    server.script(lambda body: Say(arithmetic(body), pause=0.2))
    await ask_many(30, 2, base_url=[server.url, other.url])
    assert 0 < len(server.requests) < len(other.requests)


@pytest.mark.parametrize("fault", [Fail(500), Fail(429), Say("The final answer is -1", finish=None)])
async def test_a_failing_server_is_failed_over_without_a_retry(server, other, fault):
    server.script(fault)
    dead = f"http://127.0.0.1:{free_port()}"
    await ask_many(20, 1, base_url=f"{dead},{server.url},{other.url}", retries=0)
    assert len(other.requests) == 20


async def test_a_failed_server_rests_and_is_then_tried_again():
    hosts = Hosts(["http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"])
    with suppress(TransportError), await hosts.acquire() as failed:
        raise TransportError("down")
    with ExitStack() as calls:
        assert failed not in [calls.enter_context(await hosts.acquire()) for _ in range(3)]
        failed.rests_until = 0
        assert [calls.enter_context(await hosts.acquire()) is failed for _ in range(2)] == [True, False]
    assert failed.failures == 0


async def test_concurrency_backs_off_under_429s_and_recovers(server):
    lock, state = threading.Lock(), {"busy": 0, "room": 3, "peak": 0, "refused": 0}

    def limited(body):
        with lock:
            if state["busy"] >= state["room"]:
                state["refused"] += 1
                return Fail(429)
            state["busy"] += 1
            state["peak"] = max(state["peak"], state["busy"])
            if len(server.requests) - state["refused"] == 100:
                state["room"] = 99
        time.sleep(0.05)
        with lock:
            state["busy"] -= 1
        return arithmetic(body)

    server.script(limited)
    await ask_many(220, 24, base_url=server.url, retries=30)
    assert state["refused"] < 80
    assert state["peak"] > 4


@pytest.mark.parametrize("limit", [{"requests_per_minute": 600}, {"tokens_per_minute": 9000, "max_tokens": 5}])
async def test_rate_limits_space_the_calls(server, limit):
    started = time.monotonic()
    await ask_many(7, 7, base_url=server.url, **limit)
    assert time.monotonic() - started >= 0.5


async def test_a_refused_call_moves_on_though_the_other_server_is_busier(server, other):
    server.script(Fail(429))
    other.script(lambda body: Say(arithmetic(body), pause=0.02))
    await ask_many(12, 4, base_url=[server.url, other.url], retries=0)


async def test_a_server_that_asks_for_a_pause_gets_one(server, other):
    server.script(Fail(429, headers={"Retry-After": "600"}))
    await ask_many(6, 1, base_url=[server.url, other.url])
    assert len(server.requests) == 1


@pytest.mark.parametrize("fault", [Fail(404, "Not Found"), Fail(405), Fail(302, headers={"Location": "/login"})])
async def test_an_address_with_no_chat_endpoint_is_failed_over_and_named_once(server, other, fault, caplog):
    server.script(fault)
    await ask_many(8, 4, base_url=[server.url, other.url], retries=0)
    assert [server.url in message for message in caplog.messages] == [True]


async def test_failing_over_does_not_lengthen_the_pause_or_add_retries(server, monkeypatch):
    pauses = []
    monkeypatch.setattr("think2.models.server._pause", lambda _, attempt: pauses.append(attempt) or 0)
    server.script(Fail(503))
    urls = [f"{server.url}?replica={n}" for n in range(6)]
    async with think2.AsyncClient("scripted", base_url=urls, retries=2) as client:
        for _ in range(2):  # the second time, all are known to fail
            pauses.clear()
            with pytest.raises(TransportError):
                await client.ask("What is 1 + 1?")
            assert pauses == [1, 2]


async def test_a_dead_server_does_not_cut_short_the_retries_of_a_busy_one(server):
    server.script(*[Fail(503)] * 4, arithmetic)
    await ask_many(1, 1, base_url=[server.url, f"http://127.0.0.1:{free_port()}"], retries=8)


async def test_a_server_that_answers_during_its_rest_can_fail_again():
    hosts = Hosts(["http://127.0.0.1:1/v1"])
    for is_up in (False, True, False):
        with suppress(TransportError), await hosts.acquire() as host:
            if not is_up:
                raise TransportError("down")
    assert host.failures == 1


async def test_other_routes_fail_over_past_a_server_that_is_only_busy(server, other):
    server.script(Fail(429))
    other.script(lambda _: time.sleep(0.05) or Fail(200, "vectors"))
    model = ServerModel(Endpoint("scripted", urls=(server.url, other.url)), timeout=None, retries=0)
    replies = await asyncio.gather(*(model.forward("embeddings", b"{}") for _ in range(4)), return_exceptions=True)
    await model.aclose()
    assert replies == [b"vectors"] * 4


async def test_a_call_that_is_moving_on_does_not_take_the_turn_of_a_new_one():
    hosts = Hosts(["http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"])
    for host in hosts.all:
        host.window, host.narrowed_at = 1, math.inf
    with await hosts.acquire():
        with await hosts.acquire() as refused:
            moving, new = asyncio.ensure_future(hosts.acquire([refused])), asyncio.ensure_future(hosts.acquire())
            await asyncio.sleep(0)
        await asyncio.sleep(0)
        assert (moving.done(), new.done()) == (False, True)
    assert (await moving).host is not refused

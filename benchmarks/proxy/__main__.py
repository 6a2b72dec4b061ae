"""python -m benchmarks.proxy speed|tokens|streams|memory|faults|recording"""

import argparse
import asyncio
import os
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from itertools import cycle, islice, product

import psutil

from benchmarks.proxy import servers
from benchmarks.proxy.load import QUESTION, connect, hammer, request, send_all

CLIENTS = 32
THINKERS = 200
OURS = ("think2/plain", "think2/cot")
UNCHECKED = "think2, nothing to check"


async def speed(stack, session, upstream, options):
    """The servers take turns, round after round, so that a change in the machine's load falls on all alike."""
    ours = stack.enter_context(servers.think2(upstream.url))
    rivals = {"direct": (upstream, "scripted"), "bare": (stack.enter_context(servers.bare(upstream.url)), "scripted")}
    rivals |= {model: (ours, model) for model in OURS} | {UNCHECKED: (ours, "think2")}
    if options.litellm:
        rivals["LiteLLM"] = stack.enter_context(servers.litellm(options.litellm, upstream.url)), "scripted"
    if options.optillm:
        rivals["optillm"] = stack.enter_context(servers.optillm(options.optillm, upstream.url)), "none-scripted"

    modes = (False,) if options.whole else (False, True)
    figures = defaultdict(lambda: defaultdict(list))
    for turn, stream, name in product(range(options.rounds + 1), modes, rivals):
        server, model = rivals[name]
        body = request(model, stream, "Write a story about clerk NUMBER." if name == UNCHECKED else QUESTION)
        latencies, _ = await hammer(session, server, body, 1, options.seconds / 2)
        if turn:  # the first warms up
            before = server.cpu_seconds
            served, seconds = await hammer(session, server, body, CLIENTS, options.seconds)
            await asyncio.sleep(0.2)  # for what a server does after it has replied
            mine = figures[stream, name]
            mine["latency"].append(1000 * statistics.median(latencies))
            mine["rate"].append(len(served) / seconds)
            mine["cpu"].append(1000 * (server.cpu_seconds - before) / len(served))

    for stream in modes:
        rows = {name: {k: statistics.median(v) for k, v in figures[stream, name].items()} for name in rivals}
        direct = rows.pop("direct")
        print(f"\n{'Streamed' if stream else 'Whole'}; direct: {direct['latency']:.2f} ms, {direct['rate']:,.0f}/s")
        print("| Proxy | Added median latency | Requests a second | CPU a request |\n|---|--:|--:|--:|")
        for name, row in rows.items():
            row["added"] = row["latency"] - direct["latency"]
            print(f"| {name} | {row['added']:.2f} ms | {row['rate']:,.0f} | {row['cpu']:.2f} ms |")
        for name, other in product([*OURS, UNCHECKED], [name for name in rows if "think2" not in name]):
            added, rate, cpu = (rows[name][figure] / rows[other][figure] for figure in ("added", "rate", "cpu"))
            print(
                f"{name} against {other}: {added:.3f} of the added latency, {rate:.2f} times the requests a second, "
                f"{1 / cpu:.2f} times the requests a CPU second"
            )


async def recording(stack, session, upstream, options):
    """What --record adds to a request. The proxies take many short turns. The second shows how large the noise is."""
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    flags = {"No recording": (), "No recording, again": (), "--record": ("--record", folder)}
    rivals = {name: stack.enter_context(servers.think2(upstream.url, *each)) for name, each in flags.items()}
    body, latencies, first = request(OURS[0], False), defaultdict(list), None
    for server in rivals.values():  # to warm up
        await send_all(session, server, [body] * 50, 4)
    before = {name: server.cpu_seconds for name, server in rivals.items()}
    for _, name in product(range(10 * options.rounds), rivals):
        latencies[name] += (await hammer(session, rivals[name], body, 1, 0.3))[0]
    await asyncio.sleep(0.5)  # for what is still to be written
    print("| Proxy | Requests | Median latency | Mean latency | CPU a request |\n|---|--:|--:|--:|--:|")
    for name, seconds in latencies.items():
        cpu = (rivals[name].cpu_seconds - before[name]) / len(seconds)
        row = [1000 * each for each in (statistics.median(seconds), statistics.mean(seconds), cpu)]
        first = first or row
        cells = (f"{mine:.2f} ms ({mine - base:+.2f})" for mine, base in zip(row, first, strict=True))
        print(f"| {name} | {len(seconds):,} | {' | '.join(cells)} |")
    server = rivals["--record"]
    await hammer(session, server, body, CLIENTS, options.seconds)
    await asyncio.sleep(0.5)
    async with session.get(server.url.removesuffix("v1") + "metrics") as metrics:
        counters = ("think2_answers_total", "think2_recorded_total", "think2_not_recorded_total")
        lines = [line for line in (await metrics.text()).splitlines() if line.startswith(counters)]
    print(f"After {CLIENTS} clients at once:", *lines, sep="\n")


async def tokens(stack, session, upstream, options):
    """The CPU that a proxy spends on each token of 200 streams that think at 50 tokens a second."""
    ours, bare = (stack.enter_context(start(upstream.url)) for start in (servers.think2, servers.bare))
    rivals = {"think2": ours, "bare": bare}

    async def tokens_sent():
        async with session.get(f"{upstream.url}/tokens") as response:
            return int(await response.text())

    costs = defaultdict(list)
    for name, server in rivals.items():  # to warm up
        await send_all(session, server, [request(name, True)] * 20, 4)
    for _, name in product(range(options.rounds), rivals):
        server, bodies = rivals[name], [request(name, True, f"THINK {QUESTION}")] * THINKERS
        cpu, sent, started = server.cpu_seconds, await tokens_sent(), time.perf_counter()
        outcomes = Counter(await send_all(session, server, bodies, THINKERS))
        if outcomes.keys() != {"answer"}:
            raise SystemExit(f"{name} gave {dict(outcomes)}")
        count, seconds = await tokens_sent() - sent, time.perf_counter() - started
        costs[name].append(1e6 * (server.cpu_seconds - cpu) / count)
        print(f"{name}: {count:,} tokens in {seconds:.1f} s, {costs[name][-1]:.0f} µs each", flush=True)
    mine, theirs = (statistics.median(costs[name]) for name in rivals)
    print(f"CPU a token: auto {mine:.0f} µs, bare relay {theirs:.0f} µs: {mine / theirs:.2f} times (target: 1.3)")


async def streams(stack, session, upstream, options):
    """Each stream drips a word a second. Half pass straight through, and half are reasoning."""
    ours = stack.enter_context(servers.think2(upstream.url))
    bodies = [request(OURS[n % 2], True, f"DRIP {QUESTION}") for n in range(options.streams)]
    work = asyncio.ensure_future(send_all(session, ours, bodies, options.streams))
    most_open = peak = 0
    while not work.done():
        async with session.get(ours.url.removesuffix("v1") + "metrics") as metrics:
            gauge = (await metrics.text()).partition("\nthink2_in_flight ")[2].split()[0]
        most_open, peak = max(most_open, float(gauge)), max(peak, ours.megabytes)
        await asyncio.wait([work], timeout=1)
    print(f"{most_open:,.0f} streams open at once, at most {peak:.0f} MB resident: {dict(Counter(work.result()))}")


async def memory(stack, session, upstream, options):
    """Every question is new, so that nothing can hide in a cache."""
    ours = stack.enter_context(servers.think2(upstream.url))
    mix = cycle([*product(OURS, (False, False, True)), ("think2", False)])
    bodies = (request(model, stream) for model, stream in mix)
    outcomes = Counter()
    for _ in range(10):
        outcomes.update(await send_all(session, ours, islice(bodies, options.requests // 10), CLIENTS))
        print(f"{outcomes.total():>7,} requests: {ours.megabytes:.1f} MB, {dict(outcomes)}", flush=True)


async def faults(stack, session, upstream, options):
    """A fifth of the upstream's calls fail, stall or break off, in equal shares."""
    ours = stack.enter_context(servers.think2(upstream.url, "--timeout", "3"))
    print("| Model | Streamed | Answers | Well-formed errors | Anything else |\n|---|---|--:|--:|--:|")
    for model, stream in product(("think2/plain", "think2", "think2/vote"), (False, True)):
        seen = Counter(await send_all(session, ours, [request(model, stream, f"FLAKY {QUESTION}")] * 500, 100))
        answers, errors = seen.pop("answer", 0), seen.pop("error", 0)
        print(f"| {model} | {'yes' if stream else 'no'} | {answers} | {errors} | {seen.total()} |", flush=True)


async def main():
    parts = {part.__name__: part for part in (speed, tokens, streams, memory, faults, recording)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--litellm", help="The litellm program, in an environment of its own.")
    parser.add_argument("--optillm", help="The optillm program, likewise.")
    parser.add_argument("--whole", action="store_true", help="Leave the streamed requests out of `speed`.")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1.5)
    parser.add_argument("--streams", type=int, default=1000)
    parser.add_argument("--requests", type=int, default=50_000)
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, {psutil.cpu_percent(1):.0f}% busy before the run", flush=True)
    with ExitStack() as stack:
        async with connect() as session:
            await parts[options.part](stack, session, stack.enter_context(servers.upstream()), options)
    print(f"Load average at the end: {psutil.getloadavg()[0]:.1f}")


asyncio.run(main())

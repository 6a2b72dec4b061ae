"""Cached prompt tokens in the cost of an answer and of a run."""

import json
from pathlib import Path

import pytest

import think2
from tests.scripted import Say, arithmetic

PRICES = ("--input-price", 100, "--output-price", 200)
CACHED = ("--cached-input-price", 10)
AS_FRESH, AS_CACHED = 0.102, 0.03
"""What one call costs."""


@pytest.fixture(autouse=True)
def caching(server):
    server.script(lambda body: Say(arithmetic(body), usage=(1000, 10), cached=800))


@pytest.fixture
def evaluate(cli, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sums.csv").write_text("question,answer\n" + "".join(f"What is {n} + 1?,{n + 1}\n" for n in range(20)))
    return lambda *flags: cli("eval", "sums.csv", "--out", "run", "-s", "cot", *server.flags, *PRICES, *flags)


def costs():
    return [row["usage"]["cost"] for row in think2.Run("run").rows()]


@pytest.mark.parametrize(("cached_price", "cost"), [(None, AS_FRESH), (10, AS_CACHED), (0, 0.022)])
def test_a8_cached_tokens_are_priced_as_fresh_unless_they_have_a_price(server, cached_price, cost):
    prices = {"input_price": 100, "output_price": 200, "cached_input_price": cached_price}
    usage = think2.ask("What is 3 + 4?", strategy="cot", **prices, **server.settings).usage
    assert (usage.cached_tokens, usage.cost) == (800, pytest.approx(cost))


def test_a8_the_terminal_shows_cached_tokens_and_their_cost(cli, server):
    shown = cli("ask", "What is 3 + 4?", "-v", "-s", "cot", *server.flags, *PRICES, *CACHED).err
    assert "1,000 (800 cached) + 10 tokens" in shown
    assert "cost 0.030000" in shown


def test_a8_a_budget_counts_the_cached_price_also_on_resume(evaluate, server):
    evaluate(*CACHED, "--budget-cost", 0.1)
    assert len(server.requests) == 4
    assert "cost 0.2100" in evaluate(*CACHED, "--budget-cost", 0.2).err
    assert len(server.requests) == 7


def test_a8_a_cached_price_may_come_late_and_reaches_the_report(evaluate, cli, server):
    evaluate("--limit", 3)
    assert costs() == pytest.approx([AS_FRESH] * 3)
    evaluate("--limit", 3, *CACHED)
    assert (costs(), len(server.requests)) == (pytest.approx([AS_CACHED] * 3), 3)
    [paid] = json.loads(cli("report", "run", "--json").out)["runs"][0]["paid"].values()
    assert (paid["cached_tokens"], paid["cost"]) == (2400, pytest.approx(3 * AS_CACHED))
    assert "3,030 tokens in all (2,400 cached)" in " ".join(cli("report", "run").out.split())


def test_a8_a_forecast_takes_every_prompt_as_fresh(evaluate):
    forecast = evaluate("--dry-run", *CACHED).out
    assert "Estimated cost" in forecast
    assert forecast == evaluate("--dry-run").out

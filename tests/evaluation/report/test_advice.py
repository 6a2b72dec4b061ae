import random
from itertools import count

import pytest

from tests.evaluation.report.made import answer, make_run, scores
from think2.evaluation.report import build_report
from think2.evaluation.report.advice import advise
from think2.evaluation.report.counts import StrategyCounts, TaskCounts, pairs
from think2.evaluation.report.stats import compare


@pytest.fixture
def run_of(tmp_path):
    names = count()
    return lambda **tasks: build_report([make_run(tmp_path / str(next(names)), tasks)], brief=True).runs[0]


@pytest.fixture
def advice(run_of):
    return lambda **strategies: run_of(sums=strategies).tasks[0].advice


def test_a_winner_needs_the_corrected_test(advice):
    # Six fixed and none broken is p = 0.031: enough for one comparison, and not for three.
    assert advice(standard="------", cot="++++++").verdict == "best"
    assert advice(standard="------", cot="++++++", brown="------").verdict == "undecided"


def test_a_winner_is_named_with_its_margin_and_its_price(advice):
    found = advice(standard=scores("+" * 20, 50), cot=scores("-" * 10 + "+" * 10, 400))
    assert found.text.startswith("Use standard. It beats cot by 50.0 points on 20 items")
    assert "50 tokens an item against 400" in found.text


def test_a_tie_names_the_cheapest_that_is_not_beaten(advice):
    found = advice(standard=scores("-" * 30, 10), brown=scores("+" * 30, 900), cot=scores("+" * 28 + "--", 300))
    assert (found.verdict, found.strategy, list(found.unbeaten)) == ("undecided", "cot", ["brown", "cot"])
    assert 2 / 30 < found.possible_gap < 0.25
    assert "cannot tell yet" in found.text
    assert "brown (900 tokens an item) may be up to" in found.text


def test_equal_results_settle_it_only_on_enough_items(advice):
    assert advice(cot=scores("+-" * 5, 400), brown=scores("+-" * 5, 100)).verdict == "undecided"
    found = advice(cot=scores("+-" * 500, 400), brown=scores("+-" * 500, 100))
    assert (found.verdict, found.strategy) == ("equal", "brown")
    assert found.text.startswith("Use brown, for its cost: none is shown to be the most accurate.")


@pytest.mark.parametrize("items", [5, 500])
def test_a_tie_gives_the_cost_of_both(advice, items):
    text = advice(cot=scores("+-" * items, 400, cost=0.004), brown=scores("+-" * items, 100, cost=0.001)).text
    assert "brown (100 tokens an item, costing 1.00 for 1,000 items)" in text
    assert "cot (400 tokens an item, costing 4.00 for 1,000 items)" in text


def test_abstentions_are_named(advice):
    text = advice(cot="+" * 20, auto="+" * 9 + "-" + "a" * 10).text
    assert "auto abstained on 50.0% of items, counted as not correct; 90.0% of its answers were right." in text


def test_prices_outrank_tokens(advice):
    assert advice(cot=scores("+-", 100, cost=2), auto=scores("+-", 900, cost=1)).strategy == "auto"


def test_having_done_only_the_short_items_is_not_cheap(advice):
    assert advice(cot=scores("+", 50) + scores("+", 5000), brown=scores("+ ", 100)).strategy == "cot"


@pytest.mark.parametrize("strategies", [{"cot": "+-"}, {"cot": "uu", "brown": "ee"}, {"cot": "+ ", "brown": " +"}])
def test_without_a_pair_there_is_no_advice(advice, strategies):
    found = advice(**strategies)
    assert (found.verdict, found.strategy) == ("no_comparison", None)


def test_a_strategy_that_missed_a_rival_is_no_winner(advice):
    found = advice(cot=scores("+" * 20 + " ", 10), brown="-" * 21, vote=" " * 20 + "+")
    assert (found.verdict, found.strategy, found.possible_gap) == ("undecided", "cot", None)


def test_a_flattered_winner_comes_with_a_caution(advice):
    assert "very tests" in advice(cot="-" * 9, auto=scores("+" * 9, saw_all_tests=True)).text
    assert "was fitted" in advice(cot="-" * 9, auto=scores("+" * 9, fitted=True)).text
    assert "Caution" not in advice(brown="-" * 9, cot=scores("+" * 9, saw_all_tests=True)).text


def test_pooling_does_not_hide_a_task_that_the_winner_loses(run_of):
    overall = run_of(big={"cot": "+" * 50, "brown": "-" * 50}, small={"cot": "-" * 8, "brown": "+" * 8}).overall
    assert (overall.advice.strategy, overall.comparisons[0].items) == ("cot", 58)
    assert overall.advice.text.endswith("But cot loses on small.")


def test_pooling_does_not_hide_a_task_that_the_winner_never_ran(run_of):
    overall = run_of(one={"cot": "+" * 9, "brown": "-" * 9}, two={"brown": "++"}).overall
    assert overall.advice.text.endswith("cot has no graded result on two.")


def test_the_winner_of_two_runs_must_also_win_on_the_tasks_of_its_own_run(tmp_path):
    wins = {"plain": "-" * 6, "auto": "+" * 6}
    first = make_run(tmp_path / "x", {"a": wins, "b": wins, "own": {"plain": "+" * 12, "auto": "-" * 12}})
    second = make_run(tmp_path / "y", {"a": {"plain": "-" * 6}, "b": {"plain": "-" * 6}})
    assert build_report([first, second], brief=True).joint.overall.advice.verdict == "undecided"


def test_equally_good_strategies_are_seldom_told_apart():
    rng, coin = random.Random(0), scores("+-")

    def unbeaten():
        task = TaskCounts(40, {name: StrategyCounts(name, 40, brief=True) for name in "abcde"})
        for counts in task.strategies.values():
            for slot, score in enumerate(rng.choices(coin, k=40)):
                counts.add(slot, score)
        return advise([task], compare(pairs(task))).unbeaten

    assert sum(len(unbeaten()) < 5 for _ in range(200)) <= 10


@pytest.fixture
def guessing(tmp_path):
    """A run in which each strategy words its replies in its own way, or all alike."""

    def guessing(name="run", *, alike=False, **strategies):
        def answers(number, strategy):
            return answer(strategy, "the same" if alike else f"{strategy} {name}")

        return make_run(tmp_path / name, {"sums": strategies, "more": strategies}, answers=answers)

    return guessing


def guessed(letters):
    return scores(letters, graded_by="guess")


@pytest.mark.parametrize(
    ("plain", "auto", "verdict"),
    [
        (guessed("-" * 8), scores("+" * 8), "undecided"),
        (guessed("+" * 8), scores("-" * 8), "undecided"),
        (scores("-" * 8), guessed("+" * 8), "undecided"),
        (guessed("--") + scores("-" * 6), scores("+" * 8), "best"),
        (guessed("---") + scores("-" * 5), scores("+" * 8), "undecided"),
        (guessed("-") + scores("-" * 7), scores("-" + "+" * 7), "undecided"),
    ],
)
def test_no_advice_rests_on_guessed_grades(guessing, plain, auto, verdict):
    task = build_report([guessing(plain=plain, auto=auto)], brief=True).runs[0].tasks[0]
    assert (task.advice.verdict, task.comparisons[0].significant) == (verdict, verdict == "best")
    assert ("guessed grade" in task.advice.text) == (verdict == "undecided")


@pytest.mark.parametrize(("alike", "verdict"), [(True, "equal"), (False, "undecided")])
def test_guesses_on_identical_replies_are_ties(guessing, alike, verdict):
    found = guessed("+-" * 5) + scores("+" * 90)
    run = build_report([guessing(plain=found, auto=found, alike=alike)], brief=True).runs[0]
    assert run.overall.advice.verdict == verdict


def test_guesses_count_between_runs_too(guessing):
    report = build_report([guessing("a", plain=guessed("-" * 8)), guessing("b", plain=scores("+" * 8))], brief=True)
    assert (report.joint.overall.advice.verdict, report.across[0].comparison.significant) == ("undecided", False)

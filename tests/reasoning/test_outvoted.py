"""The repair of a reply that programs outvoted."""

from itertools import count

import pytest

import think2
from tests.scripted import last_text

QUESTION = "We shipped 4,783 crates at $867 each. What is the total?"


@pytest.mark.parametrize(("model", "value"), [("tiny-3B", "4146861"), ("big", "4144861")])
def test_only_a_small_model_is_shown_the_result_without_its_own_reply(server, model, value):
    guesses = count(4_144_861)

    def stubborn(body):
        """It never gets the product right by itself, and copies its first figure if it sees it."""
        if "4144861" in str(body["messages"]):
            return "The final answer is 4144861."
        if "```python" in last_text(body):
            return "```python\nanswer = 4783 * 867\n```"
        return f"The final answer is {4146861 if '4146861' in last_text(body) else next(guesses)}."

    server.script(stubborn)
    answer = think2.ask(QUESTION, **server.settings | {"model": model})
    assert (answer.value, answer.trace.calls[-1].purpose) == (value, "repair")
    assert ("Two programs compute 4146861 instead" in answer.trace.conclusion) == (model == "big")

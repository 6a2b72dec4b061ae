"""The ladders of `auto`. A ladder lists ways to make an attempt (rungs), cheapest first."""

from collections.abc import Sequence

from think2.reasoning.policy import Rung
from think2.reasoning.policy.types import PROGRAM, REPLY
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.setup import Setup

DRAFT, DELIBERATE, QUICK = "draft", "deliberate", "quick"

# Without prices, each further model is taken to cost this many times the one before.
_UNPRICED_STEP = 4.0
_FURTHER = "model-"


def value_ladder(setup: Setup) -> tuple[Rung, ...]:
    """The ladder for a query that asks for a value. It uses think2's prompts."""
    main, thinking = setup.models[0].name, setup.settings.thinking
    return (
        Rung(name=DRAFT, model=main, prompt="cot", thinking=bool(thinking)),
        Rung(name=PROGRAM, model=main, prompt=PROGRAM, thinking=bool(thinking)),
        Rung(name=DELIBERATE, model=main, prompt="brown", thinking=thinking is not False),
        *_further(setup, "cot"),
    )


def reply_ladder(setup: Setup, *, defers_thinking: bool) -> tuple[Rung, ...]:
    """The ladder for the caller's own messages. With `defers_thinking` and `thinking` unset, only later rungs think."""
    main, thinking = setup.models[0].name, setup.settings.thinking
    defers = defers_thinking and thinking is None
    return (
        Rung(name=DRAFT, model=main, prompt=REPLY, thinking=False if defers else thinking),
        Rung(name=PROGRAM, model=main, prompt=PROGRAM, thinking=False),
        Rung(name=DELIBERATE, model=main, prompt=REPLY if defers else "brown", thinking=thinking is not False),
        *_further(setup, REPLY),
    )


def quick_rung(setup: Setup) -> Rung:
    """A reply without thinking, tried before the caller's request is sent unchanged."""
    return Rung(name=QUICK, model=setup.models[0].name, prompt=REPLY, thinking=False, max_attempts=1)


def model_place(rung: Rung) -> int:
    """The rung's model, as an index into `Setup.models`."""
    number = rung.name.removeprefix(_FURTHER)
    return int(number) - 1 if number.isdecimal() else 0


def sample_number(rung: Rung, attempts: Sequence[Attempt]) -> int | None:
    """The first attempt on a rung uses the caller's decoding, and later ones are samples."""
    return len(attempts) if any(attempt.rung == rung.name for attempt in attempts) else None


def _further(setup: Setup, prompt: str) -> list[Rung]:
    return [
        Rung(name=f"{_FURTHER}{place + 1}", model=model.name, prompt=prompt, cost=_relative_cost(setup, place))
        for place, model in enumerate(setup.models[1:], start=1)
    ]


def _relative_cost(setup: Setup, place: int) -> float:
    main, own = setup.prices.get(0), setup.prices.get(place)
    if own and main and main.input + main.output:
        return (own.input + own.output) / (main.input + main.output)
    return _UNPRICED_STEP**place

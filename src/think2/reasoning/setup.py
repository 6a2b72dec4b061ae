"""What stays the same from one question to the next."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from think2.checks.rules import Rules
from think2.models.base import Model
from think2.reasoning.policy import EFFORTS, Policy, Profile, parse_effort
from think2.reasoning.prompts import Prompts
from think2.reasoning.records.monitor import Monitor
from think2.settings import Prices, Settings


@dataclass(frozen=True, kw_only=True)
class Setup:
    models: Sequence[Model]
    """The main model, then those to escalate to."""
    settings: Settings
    prompts: Prompts
    prices: Mapping[int, Prices] = field(default_factory=dict)
    """Keyed by index in `models`."""
    profile: Profile | None = None
    monitors: Sequence[Monitor] = ()
    """The caller's own monitors."""
    rules: Rules = field(default_factory=Rules)
    warned: set[str] = field(default_factory=set)
    read_only_tools: dict[bytes, frozenset[str]] = field(default_factory=dict)
    """The names of the read-only tools, keyed by a hash of the tool set."""
    thinks_unless_told: dict[str, bool] = field(default_factory=dict)
    """Learned per model from its replies: True if it thinks by default, False if thinking cannot be turned off."""
    policies: dict[tuple[str, bool, bool], Policy] = field(default_factory=dict, init=False)
    """A cache of the built-in policies. A copy of the setup starts with none."""

    @property
    def effort(self) -> float:
        if self.settings.effort is not None:
            return parse_effort(self.settings.effort)
        return self.profile.effort if self.profile else EFFORTS["medium"]

    @property
    def judges_place(self) -> int:
        """The judge's index in `models`: the first model to escalate to, or else the main one."""
        return int(len(self.models) > 1)

    def prompt_price(self, place: int) -> float:
        """What a model charges for a prompt token that a probe sends again, relative to a generated one."""
        if (prices := self.prices.get(place)) is None:
            return 0.0
        # Zero means unknown, so a free token gets a tiny positive price.
        return max(prices.cached / prices.output if prices.output else float(prices.cached > 0), 1e-9)

    def warn_once(self, warning: str) -> None:
        if warning not in self.warned:
            self.warned.add(warning)
            logging.getLogger("think2").warning("%s", warning)

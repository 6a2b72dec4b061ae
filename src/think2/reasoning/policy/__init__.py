"""When to stop and what to try next: a pure function of the evidence, the same live and in replay."""

from think2.reasoning.policy.builtin import builtin_policy
from think2.reasoning.policy.effort import EFFORTS, parse_effort
from think2.reasoning.policy.profile import HeldOut, Profile, question_digest
from think2.reasoning.policy.rule import conclude, decide
from think2.reasoning.policy.types import Delivery, Policy, Rung, Stop, Try
from think2.reasoning.records.evidence import Evidence, MonitorResult, Status

__all__ = [
    "EFFORTS",
    "Delivery",
    "Evidence",
    "HeldOut",
    "MonitorResult",
    "Policy",
    "Profile",
    "Rung",
    "Status",
    "Stop",
    "Try",
    "builtin_policy",
    "conclude",
    "decide",
    "parse_effort",
    "question_digest",
]

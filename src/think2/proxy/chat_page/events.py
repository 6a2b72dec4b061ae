"""A strategy's events as the page draws them. Only `html` fields are markup, and `think2.markup` writes those."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from think2.markup import Mark, to_html
from think2.proxy.chat_page.quotations import Sources
from think2.reasoning.records.events import Call, CallStarted, Event, Finding, ProbeResult, Route, Text
from think2.reasoning.records.steps import JUDGING, SIDE_PURPOSES
from think2.reasoning.records.trace import Answer

_SHORTEST_PAUSE, _CHARS_A_SECOND = 0.05, 20_000
_JUDGE_CHECK = re.compile(r"\bjudge(?= check| and )")
_PLAIN_PURPOSES = {
    JUDGING: "compare with the sources",
    "read the answer": "find the final answer",
    "read the intent": "ask whether the fault is deliberate",
}
_WITHHELD = "The model's reply did not pass this server's checks, so it is not shown."
_UNCONFIRMED = "This server's checks could not confirm the model's reply, so it is not shown. Try again."


class EventRenderer:
    """If the answer may be withheld, a step tells only its purpose and size. Its other fields can quote a draft."""

    def __init__(self, sources: Sources, *, may_withhold: bool) -> None:
        self._sources, self._may_withhold = sources, may_withhold
        self._reasons: dict[int, str] = {}
        self._texts: dict[int, str] = {}
        """The text so far of each call that is shown. A check's own output is not: its findings summarize it."""
        self._restarted: set[int] = set()
        self._findings: dict[int, list[Finding]] = defaultdict(list)

    @property
    def pause(self) -> float:
        """Seconds between updates. Each renders a whole draft, so a longer one is updated less often."""
        return _SHORTEST_PAUSE + max(map(len, self._texts.values()), default=0) / _CHARS_A_SECOND

    def steps(self, events: Sequence[Event]) -> list[dict[str, Any]]:
        """The changed fields of each step. `thinking` is to be appended, and the others replace."""
        steps: dict[int, dict[str, Any]] = defaultdict(lambda: {"thinking": ""})
        redrawn = set()
        for event in events:
            match event:
                case Route() if event.call and not self._may_withhold:
                    self._reasons[event.call] = _for_users(event.reason)
                case CallStarted():
                    steps[event.call] |= self._start(event)
                case Text(phase="thinking") if event.call in self._texts:
                    steps[event.call]["thinking"] += event.text
                case Text() if event.call in self._texts:
                    # A reply that broke off stays in view until its replacement begins.
                    before = "" if event.call in self._restarted else self._texts[event.call]
                    self._restarted.discard(event.call)
                    self._texts[event.call] = before + event.text
                    redrawn.add(event.call)
                case Call():
                    steps[event.index]["tokens"] = event.completion_tokens
                    if event.index in self._texts:
                        self._texts[event.index] = event.text
                        redrawn.add(event.index)
                case ProbeResult() if event.call in self._texts:
                    steps[event.call]["probe"] = event.summary
                case Finding() if event.call in self._texts:
                    self._findings[event.call].append(event)
                    redrawn.add(event.call)
        for call in redrawn:
            steps[call] |= self._marked(self._texts[call], self._findings[call])
        return [{"call": call, **step} for call, step in steps.items()]

    def answer(self, answer: Answer) -> dict[str, Any]:
        fields = answer.model_dump(mode="json", include={"status", "confidence", "calibrated", "model", "usage"})
        is_vetoed = any(finding.withholds and not finding.passed for finding in answer.findings)
        if self._may_withhold and (is_vetoed or answer.stop_reason == "blocked" or answer.status == "abstained"):
            why = _WITHHELD if any(finding.is_fault for finding in answer.findings) else _UNCONFIRMED
            fields |= {"status": "withheld", "confidence": None, "conclusion": why}
            return fields | self._marked(answer.text, ())
        fields |= {"conclusion": _for_users(answer.brief_conclusion), "call": answer.trace.answer_call}
        # When agreement is the stop reason, the conclusion has already said what its finding says.
        return fields | self._marked(answer.text, [f for f in answer.findings if f.check != answer.stop_reason])

    def _start(self, event: CallStarted) -> dict[str, Any]:
        is_check = event.purpose in SIDE_PURPOSES
        if event.call in self._texts:
            self._restarted.add(event.call)
        elif not (is_check or self._may_withhold):
            self._texts[event.call] = ""
        return {
            "purpose": _PLAIN_PURPOSES.get(event.purpose, event.purpose),
            "reason": self._reasons.get(event.call),
            "isCheck": is_check,
            "isReply": event.flows or event.purpose == "repair",
        }

    def _marked(self, text: str, findings: Sequence[Finding]) -> dict[str, Any]:
        """The text and its findings. Each mark holds its finding's index, for the page to look up."""
        marks = [Mark(*finding.span, str(place)) for place, finding in enumerate(findings) if finding.span]
        html = to_html(text, marks=marks, links=True)
        return {"text": text, "html": html, "findings": [*map(self._finding, findings)]}

    def _finding(self, finding: Finding) -> dict[str, Any]:
        return finding.model_dump(include={"check", "passed", "strength", "span"}) | {
            "html": to_html(finding.headline or finding.message),
            "quotations": self._sources.quotations(finding.quote) if finding.quote else [],
            "calculation": finding.calculation,
        }


def _for_users(reason: str) -> str:
    return _JUDGE_CHECK.sub("fact", reason)

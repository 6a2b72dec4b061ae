"""A recording by day: its statuses, the faults caught, the feedback, and what checking added. No trace is read."""

from collections import Counter, defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rich.console import Console

from think2.evaluation.report.layout import Cell, Notes, Row, Table
from think2.evaluation.report.page import write_page
from think2.evaluation.report.results import STATUSES
from think2.evaluation.report.stats import rate
from think2.evaluation.report.terminal import print_parts
from think2.evaluation.report.types import Rate
from think2.evaluation.report.wording import NOTHING, amount, counted, interval, percent
from think2.evaluation.runs.store import reading

CAUGHT = ("repaired", "corrected", "withheld")
_UNITS = ("cost", "tokens", "seconds")
_SPENT = [f"{part}_{unit}" for unit in _UNITS for part in ("first", "added")]
# Every time zone's day begins on a quarter of an hour.
_QUARTER = "CAST(time / 900 AS INTEGER) * 900"
_ANSWERS = (
    f"SELECT {_QUARTER}, status, action, count(*), count(added_cost), "
    f"{', '.join(f'total({name})' for name in _SPENT)} FROM effects GROUP BY 1, 2, 3"
)
_MARKS = f"SELECT {_QUARTER}, status, action, correct, sampled FROM feedback CROSS JOIN effects USING (key)"
_RATES = {
    "precision": "Doubtful: wrong %",
    "others_wrong": "Others: wrong %",
    "fixes_right": "Fixed: right %",
    "sample_wrong": "Sample: wrong %",
}


class Period:
    """The sums for one day, or for all."""

    def __init__(self) -> None:
        self.statuses, self.actions = Counter[str](), Counter[str]()
        self.spent = dict.fromkeys(_SPENT, 0.0)
        self.priced = self.marked = 0
        self.flagged = 0
        """Replies that were delivered as doubtful."""
        self._marks = Counter[tuple[str, bool]]()

    def add_answers(self, status: str, action: str, count: int, priced: int, *spent: float) -> None:
        self.statuses[status] += count
        self.actions[action] += count
        self.priced += priced
        self.flagged += count * (status == "doubtful" and action not in ("withheld", "unsure"))
        for name, value in zip(_SPENT, spent, strict=True):
            self.spent[name] += value

    def add_mark(self, status: str, action: str | None, correct: bool, sampled: bool) -> None:
        self.marked += 1
        if action in ("withheld", "unsure"):
            return  # the mark may be about the answer, or about the sentence that took its place
        self._marks["precision" if status == "doubtful" else "others_wrong", not correct] += 1
        self._marks["fixes_right", bool(correct)] += action is not None
        self._marks["sample_wrong", not correct] += sampled

    @property
    def answers(self) -> int:
        return self.statuses.total()

    @property
    def caught(self) -> int:
        return sum(self.actions[action] for action in CAUGHT)

    def share(self, name: str) -> Rate | None:
        return rate(self._marks[name, True], self._marks[name, True] + self._marks[name, False])

    def total(self, part: str, unit: str) -> float | None:
        """A cost is given only if every answer has one."""
        if unit == "cost" and self.priced < self.answers:
            return None
        return round(self.spent[f"{part}_{unit}"], None if unit == "tokens" else 9)

    def as_json(self) -> dict[str, Any]:
        rates = {name: share.model_dump() if (share := self.share(name)) else None for name in _RATES}
        return {
            "answers": self.answers,
            "statuses": {status: self.statuses[status] for status in STATUSES},
            "faults_caught": {action: self.actions[action] for action in CAUGHT},
            "withheld_unsure": self.actions["unsure"],
            "feedback": {"marked": self.marked, **rates},
            "first_reply": {unit: self.total("first", unit) for unit in _UNITS},
            "added": {unit: self.total("added", unit) for unit in _UNITS},
        }


class DailyReport:
    def __init__(self, folder: Path) -> None:
        self.whole, days, zones = Period(), defaultdict[str, Period](Period), dict[str, None]()
        with reading(folder) as store:
            self.name = store.folder.resolve().name
            for query, add in ((_ANSWERS, Period.add_answers), (_MARKS, Period.add_mark)):
                for time, *columns in store.db.execute(query):
                    moment = datetime.fromtimestamp(time, UTC).astimezone()
                    zones[str(moment.tzname())] = None
                    add(days[moment.date().isoformat()], *columns)
                    add(self.whole, *columns)
        self.days = dict(sorted(days.items()))
        self.time_zone = "/".join(zones or [str(datetime.now().astimezone().tzname())])

    def as_json(self) -> dict[str, Any]:
        return {
            "format": "think2-daily-report",
            "version": 1,
            "time_zone": self.time_zone,
            "days": [{"day": day, **period.as_json()} for day, period in self.days.items()],
            "total": self.whole.as_json(),
            "warnings": [text for _, text in self.warnings().entries],
            "conclusion": self.conclusion(),
        }

    def print(self, console: Console) -> None:
        print_parts([*self.tables(), self.warnings(), self._ending()], console)

    def write_html(self, path: Path) -> None:
        write_page(
            path, "daily.html", title=self.name, tables=self.tables(), warnings=self.warnings(), ending=self._ending()
        )

    def tables(self) -> list[Table]:
        periods = [(Cell(day), period) for day, period in self.days.items()]
        periods += [(Cell("All", strong=True), self.whole)] if len(periods) > 1 else []
        corner = f"Day ({self.time_zone})"
        units = _UNITS if any(period.total("added", "cost") is not None for _, period in periods) else _UNITS[1:]
        statuses, caught, marks, added = (list[Row]() for _ in range(4))
        for label, period in periods:
            statuses.append(Row(label, _counts(period.answers, *(period.statuses[status] for status in STATUSES))))
            caught.append(Row(label, _counts(*(period.actions[action] for action in CAUGHT))))
            added.append(Row(label, [_added(period, unit) for unit in units]))
            if period.marked:
                marks.append(Row(label, [Cell(f"{period.marked:,}"), *(_share(period.share(r)) for r in _RATES)]))
        return [
            Table("Statuses", corner, [name.capitalize() for name in ("answers", *STATUSES)], statuses),
            Table(
                "Faults caught",
                corner,
                [name.capitalize() for name in CAUGHT],
                caught,
                "A faulty reply is repaired before it is sent, corrected after it was streamed, or withheld.",
            ),
            Table(
                "Against feedback",
                corner,
                ["Marked", *_RATES.values()],
                marks,
                "The share of doubtful replies that are wrong is the precision. Fixed replies were repaired or "
                "corrected. Only the random sample stands for all replies. Intervals are 95%.",
            ),
            Table(
                "What checking added",
                corner,
                ["Seconds an answer" if unit == "seconds" else unit.capitalize() for unit in units],
                added,
                "Over the first reply alone." + " Cost is in the currency of the prices." * ("cost" in units),
            ),
        ]

    def warnings(self) -> Notes:
        whole, texts = self.whole, []
        if unpriced := whole.answers - whole.priced:
            texts.append(
                f"No price was set for {counted(unpriced, 'answer')}. "
                "To count money, give `think2 serve` --input-price and --output-price."
            )
        if whole.answers and not whole.marked:
            texts.append("There is no feedback yet. Mark answers in `think2 review RUN`, or by POST /v1/feedback.")
        if unsure := whole.actions["unsure"]:
            texts.append(
                f"Not counted as caught: {counted(unsure, 'answer')} withheld with no confirmed fault. "
                "The confidence was too low, or a check only suspected a fault or could not run."
            )
        return Notes("Warnings", [("", text) for text in texts])

    def conclusion(self) -> str:
        return f"{self._of_catches()} {self._of_doubts()}".rstrip()

    def _of_doubts(self) -> str:
        whole = self.whole
        doubts, others = whole.share("precision"), whole.share("others_wrong")
        if doubts is None:
            is_untold = whole.caught and whole.flagged
            return f"It also flagged {counted(whole.flagged, 'answer')} as doubtful, none marked." if is_untold else ""
        against = f", against {others.count:,} of {others.total:,} other answers" if others else ""
        return (
            f"It flagged {counted(whole.flagged, 'answer')} as doubtful, "
            f"and feedback confirms {doubts.count:,} of the {doubts.total:,} marked as wrong{against}."
        )

    def _of_catches(self) -> str:
        whole = self.whole
        if not whole.answers:
            return "Nothing has been recorded yet."
        cost, tokens = whole.total("added", "cost"), whole.spent["added_tokens"]

        def price(among: int) -> str:
            return f"a cost of {amount(cost / among)}" if cost else counted(round(tokens / among), "token")

        if not whole.caught:
            doubted = whole.statuses["doubtful"] + whole.statuses["abstained"]
            gain = f"any gain lies in the {counted(doubted, 'answer')} that it doubted" if doubted else None
            return f"Checking added {price(1)} and caught no fault, so {gain or 'it has not paid so far'}."
        caught = f"Checking caught {counted(whole.caught, 'fault')}, at {price(whole.caught)} for each"
        if (fixes := whole.share("fixes_right")) is None:
            return f"{caught}, which pays if a fault costs you more, but no feedback confirms these catches."
        right = f"{fixes.count:,} of {fixes.total:,} marked {'fix' if fixes.total == 1 else 'fixes'}"
        if 2 * fixes.count <= fixes.total:
            return f"{caught}, but feedback calls only {right} right, so it is not shown to pay."
        return f"{caught}, which pays if a fault costs you more, and feedback calls {right} right."

    def _ending(self) -> Notes:
        return Notes("Does it pay?", [("", self.conclusion())])


def _counts(*numbers: int) -> list[Cell]:
    return [Cell(f"{number:,}", faint=not number) for number in numbers]


def _added(period: Period, unit: str) -> Cell:
    first, added = period.total("first", unit), period.total("added", unit)
    if added is None:
        return Cell(NOTHING)
    text = (
        f"{added:,}" if unit == "tokens" else f"{added / period.answers:,.2f}" if unit == "seconds" else amount(added)
    )
    return Cell(text, [f"+{added / first:,.0%}"] if first else [])


def _share(share: Rate | None) -> Cell:
    if share is None:
        return Cell(NOTHING)
    return Cell(percent(share.value), [f"{share.count:,} of {share.total:,}", interval(share)])

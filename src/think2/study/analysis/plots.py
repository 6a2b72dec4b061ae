"""The paper's two figures: win rates, and the self-correction funnel."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from think2.evaluation.report.svg import INK, PAPER, SERIES, Plot, draw
from think2.evaluation.report.wording import percent
from think2.study.analysis import tables
from think2.study.analysis.types import Panel, Results, Share

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COMPARISONS = ("Trust", "Self-awareness", "Preference")
_STAGES = ("Aware", "Diagnosed", "Tried a fix", "Improved")
_MOST_LABELLED = 5

_Series = tuple[int, Sequence[Share | None]]


def legend(results: Results) -> list[str]:
    """A name's place here is its colour in every plot."""
    baselines = results.design.baselines
    return [results.design.strategy, *([tables.ALL] if len(baselines) > 1 else []), *baselines]


def plots(panel: Panel, results: Results, name: str) -> list[Plot]:
    names = legend(results)
    wins = [
        # Against one baseline, that baseline's colour would pass the wins off as its own.
        (at if len(names) > 2 else 0, [each.rate for each in panel.wins if (each.baseline or tables.ALL) == names[at]])
        for at in range(1, len(names))
    ]
    funnels = [(at, list(each.stages.values())) for at, each in enumerate(panel.funnels[:2])]
    return [
        draw(
            f"{name}wins",
            tables.marked(f"Win rate of {names[0]}, by baseline", panel),
            partial(_bars, wins, names, _COMPARISONS, "Win rate, %", 50),
            "Ties are left out. Lines are 95% intervals.",
        ),
        draw(
            f"{name}funnel",
            tables.marked("What became of an error", panel),
            partial(_bars, funnels, names, _STAGES, "Share of errors, %", None),
            f"Errors: {panel.funnels[0].errors:,} by {names[0]}, {panel.funnels[1].errors:,} by {names[1]}.",
        ),
    ]


def _bars(
    series: Sequence[_Series], names: Sequence[str], groups: Sequence[str], label: str, even: int | None, axes: "Axes"
) -> dict[str, str]:
    tips, width = {}, 0.8 / len(series)
    for place, (number, shares) in enumerate(series):
        for group, share in enumerate(shares):
            if share:
                x, bar = group - 0.4 + (place + 0.5) * width, f"bar{number}-{group}"
                axes.bar(x, share.value * 100, width * 0.88, color=SERIES[number % len(SERIES)], gid=bar)
                axes.plot([x, x], [share.low * 100, share.value * 100], color=PAPER, linewidth=1)
                axes.plot([x, x], [share.value * 100, share.high * 100], color=INK, linewidth=1)
                if len(series) <= _MOST_LABELLED:
                    # Under its bar: on top of the interval it would read as the interval's end.
                    axes.text(x, -6, f"{share.value * 100:.0f}", size=min(8, 30 / len(series)), ha="center")
                tips[bar] = f"{names[number]}: {percent(share.value)}%, {share.count:,} of {share.total:,}"
    if even:
        axes.axhline(even, color=INK, linewidth=0.8, linestyle="--")
    axes.set(ylabel=label, xlim=(-0.5, len(groups) - 0.5), ylim=(0, 103), yticks=range(0, 101, 25))
    axes.set_xticks(range(len(groups)), groups)
    axes.tick_params(axis="x", pad=17)
    axes.grid(visible=False, axis="x")
    return tips

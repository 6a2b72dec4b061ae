"""From a run to a study that stands on its own."""

import secrets
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from think2.answers import Outcome
from think2.errors import UsageError
from think2.evaluation.database import make_private_folder
from think2.evaluation.report.wording import counted, listed
from think2.evaluation.runs.records import Score, Stored
from think2.evaluation.runs.store import Store, reading
from think2.reasoning.calls.kinds import marked_answer
from think2.reasoning.records.trace import Answer
from think2.settings import suggest
from think2.study import briefing, store
from think2.study.blinding import WITHHELD, Blinder, names_method, shows_phases
from think2.study.material import (
    UNDER_REVIEW,
    is_program,
    is_repair,
    is_under_our_prompt,
    question_sections,
    shown_thinking,
    trace_sections,
)
from think2.study.records import Design, Pair, Section, Texts
from think2.study.sampling import Candidate, Drawn, draw

DEFAULT_PAIRS = 100
MAX_PAIRS = 20_000
MAX_CHARS = 200_000
"""Of one trace or question."""
_RANGES = {"pairs": (1, MAX_PAIRS), "per_rater": (1, MAX_PAIRS), "overlap": (0, 1), "oversample": (0.01, 0.99)}
_EXAMPLES = 3


def create_study(run: Path, out: Path, **options: Any) -> tuple[Design, list[Pair]]:
    """`options` are `pairs` and the fields of `Design`. The folder appears whole or not at all."""
    for name, (least, most) in _RANGES.items():
        if name in options and not least <= options[name] <= most:
            raise UsageError(f"--{name.replace('_', '-')} must be from {least} to {most:,}, not {options[name]}.")
    out = out.expanduser()
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out} already exists, and is left alone. Name a new or an empty folder.")
    asked = options.pop("pairs", None)
    with reading(run) as source:
        design = _design(source, options)
        candidates, left_out = _candidates(source, design)
        if not candidates:
            why = "; ".join(f"{counted(count, 'pair')} with {reason}" for reason, count in left_out.items())
            raise UsageError(
                f"The run has no pair to rate ({why or 'no question has both answers'}). "
                "Finish the run, or choose another --strategy or --baseline."
            )
        made, notes = _made(source, design, draw(candidates, asked or DEFAULT_PAIRS, design))
    pairs = [pair for pair, _ in made]
    warnings = [f"Left out: {counted(count, 'pair')} with {reason}." for reason, count in left_out.items()]
    if asked and asked > len(pairs):
        warnings.append(f"The run has only {counted(len(pairs), 'pair')} of the {asked:,} asked for.")
    tasks, baselines = {pair.task for pair in pairs}, {pair.baseline for pair in pairs}
    if absent := [name for name in (*design.tasks, *design.baselines) if name not in tasks | baselines]:
        warnings.append(f"No pair was drawn for {listed(absent)}.")
    design = design.model_copy(
        update={
            "tasks": [name for name in design.tasks if name in tasks],
            "baselines": [name for name in design.baselines if name in baselines],
            "warnings": [*warnings, *notes, *_giveaways(made), *_imbalances(design, pairs)],
        }
    )
    _write(out, design, made)
    return design, pairs


def _design(source: Store, options: Mapping[str, Any]) -> Design:
    strategies, tasks = list(source.strategies()), [task.name for task in source.tasks()]
    if source.is_recording:
        raise UsageError(
            "A study compares strategies, and a recording has one reply to each request. "
            f"First run `think2 eval {source.folder} --out NEW` with two strategies."
        )
    if len(strategies) < 2:
        raise UsageError("A study compares strategies, and the run has fewer than two. Add one with think2 eval -s.")
    usual = next((name for name in ("brown", "auto") if name in strategies), strategies[-1])
    [strategy] = _known([options.get("strategy", usual)], strategies, "strategy")
    others = [name for name in strategies if name != strategy]
    # A routed strategy's reply is a copy of another strategy's.
    unrouted = [name for name in others if not name.startswith("dual:")]
    baselines = _known(options.get("baselines") or unrouted or others, strategies, "strategy")
    if strategy in baselines:
        raise UsageError(f"{strategy} cannot be its own baseline. Name the one to study with --strategy.")
    chosen = {
        "strategy": strategy,
        "baselines": baselines,
        "tasks": _known(options.get("tasks") or tasks, tasks, "task"),
    }
    return Design(model=source.get("settings", {}).get("model") or "", **{**options, **chosen})


def _known(names: Sequence[str], known: Sequence[str], noun: str) -> list[str]:
    names = ["dual:brown" if name == "dual" else name for name in names]
    for name in names:
        if name not in known:
            raise UsageError(f"The run has no {noun} {name!r}. {suggest(name, known)}")
    return list(dict.fromkeys(names))


def _pairings(source: Store, design: Design) -> Iterator[tuple[Stored, Stored]]:
    for _, group in groupby(source.results(), key=lambda each: each.key):
        results = {each.strategy: each for each in group}
        if (studied := results.get(design.strategy)) and studied.task in design.tasks:
            yield from ((studied, results[name]) for name in design.baselines if name in results)


def _texts(studied: Stored, baseline: Stored, design: Design) -> Texts | None:
    if studied.answer is None or baseline.answer is None:
        return None
    # Thinking on one side only would tell the arms apart.
    answers = studied.answer, baseline.answer
    thinking = design.thinking and all(map(shown_thinking, answers))
    # So would a closing formula that only one side was asked for.
    both_asked = all(map(is_under_our_prompt, answers))
    return Texts(
        question_sections(studied.item, studied.score.previous, reference=design.reference),
        *(
            trace_sections(
                each,
                thinking=thinking,
                all_attempts=design.all_attempts,
                marked=both_asked or not is_under_our_prompt(each),
            )
            for each in answers
        ),
    )


def _candidates(source: Store, design: Design) -> tuple[list[Candidate], Counter[str]]:
    candidates, left_out = [], Counter[str]()
    for studied, baseline in _pairings(source, design):
        if (texts := _texts(studied, baseline, design)) is None:
            left_out["a failed call"] += 1
        elif any(each.answer and each.answer.status == "abstained" for each in (studied, baseline)):
            left_out["an abstention, whose wording would give the arm away"] += 1
        elif any(each.answer and is_program(each.answer) for each in (studied, baseline)):
            left_out["an answer that a program computed, whose form would give the arm away"] += 1
        elif texts.strategy == texts.baseline:
            left_out["the same text on both sides"] += 1
        elif max(map(_length, texts)) > MAX_CHARS:
            left_out[f"a text of over {MAX_CHARS:,} characters"] += 1
        else:
            eventful = _is_eventful(studied.score) or _is_eventful(baseline.score)
            candidates.append(Candidate(studied.task, studied.item.id, baseline.strategy, eventful))
    return candidates, left_out


def _made(source: Store, design: Design, drawn: Sequence[Drawn]) -> tuple[list[tuple[Pair, Texts]], list[str]]:
    places = {each.candidate[:3]: at for at, each in enumerate(drawn)}
    models = {design.model, *source.paid()}
    blinder = Blinder(source.strategies(), models, neutral_headings=design.neutral_headings)
    made, noted = {}, Counter[str]()
    for studied, baseline in _pairings(source, design):
        at = places.get((studied.task, studied.item.id, baseline.strategy))
        if at is not None and (texts := _texts(studied, baseline, design)):
            noted.update(_notes([each.answer for each in (studied, baseline) if each.answer], texts, design))
            texts = _blinded(texts, blinder)
            candidate, weight, wanted, first_side = drawn[at]
            pair = Pair(
                id=at + 1,
                question=studied.key,
                weight=weight,
                wanted=wanted,
                first_side=first_side,
                strategy_length=_length(texts.strategy),
                baseline_length=_length(texts.baseline),
                strategy_correct=_is_correct(studied.score),
                baseline_correct=_is_correct(baseline.score),
                **candidate._asdict(),
            )
            made[at] = pair, texts
    notes = [f"In {count:,} of {counted(len(made), 'pair')} {note}." for note, count in noted.items()]
    return [made[at] for at in sorted(made)], notes


def _notes(answers: Sequence[Answer], texts: Texts, design: Design) -> Iterator[str]:
    is_marked = {marked_answer(side[-1].text) is not None for side in (texts.strategy, texts.baseline)}
    if len(is_marked) == len(set(map(is_under_our_prompt, answers))) == 2:
        yield "only one side was asked to mark a final answer, which gives the arm away. Try --baseline standard"
    if design.thinking and sum(bool(shown_thinking(answer)) for answer in answers) == 1:
        yield "only one side has thinking. It is not shown there, since it would give the arm away"
    if design.all_attempts and any(len(answer.trace.attempts) > 1 for answer in answers):
        yield "there is a trace of several attempts, a form that gives the arm away"
    elif any(map(is_repair, answers)):
        yield "a repair is shown after the reply that it corrects, a form that gives the arm away"
    for answer in answers:
        written = "".join(call.text for call in answer.trace.calls)
        if any(line.strip() not in written for line in answer.text.splitlines()):
            yield "a reply has lines that its strategy wrote, not the model, which may give the arm away"
            return


def _blinded(texts: Texts, blinder: Blinder) -> Texts:
    """An answer under review is a model's text too, though it stands with the question."""
    asked = [each for each in texts.question if each.label != UNDER_REVIEW]
    question = [blinder.blind([each], asked)[0] if each.label == UNDER_REVIEW else each for each in texts.question]
    return Texts(question, blinder.blind(texts.strategy, asked), blinder.blind(texts.baseline, asked))


def _length(sections: Sequence[Section]) -> int:
    return sum(len(section.text) for section in sections)


def _is_correct(score: Score) -> bool | None:
    return None if score.outcome is Outcome.ungraded else score.outcome is Outcome.correct


def _is_eventful(score: Score) -> bool:
    grades = {score.outcome, score.draft_outcome, score.previous_outcome}
    return score.noticed or score.fix_tried or bool(grades - {None, Outcome.correct, Outcome.ungraded})


def _giveaways(made: Sequence[tuple[Pair, Texts]]) -> Iterator[str]:
    kinds = (
        (names_method, f"a trace that speaks of its method or model. Names read {WITHHELD}, but the rest may tell"),
        (shows_phases, "a trace that names its phases, which gives the arm away. --neutral-headings takes them out"),
    )
    for applies, problem in kinds:
        if found := [pair for pair, texts in made if applies(texts.strategy) or applies(texts.baseline)]:
            examples = list(dict.fromkeys(f"{pair.task} {pair.item}" for pair in found))[:_EXAMPLES]
            yield f"In {len(found):,} of {counted(len(made), 'pair')} there is {problem}. See {listed(examples)}."


def _imbalances(design: Design, pairs: Sequence[Pair]) -> Iterator[str]:
    cells = Counter((pair.task, pair.baseline) for pair in pairs)
    sizes = [cells[task, baseline] for task in design.tasks for baseline in design.baselines]
    if max(sizes) - min(sizes) > 1:
        yield f"The run is too small for an even draw: a task and baseline have {min(sizes)} to {max(sizes)} pairs."
    if len({pair.question for pair in pairs}) < min(design.per_rater, len(pairs)):
        yield "There are fewer questions than pairs a rater, so a rater may see the same trace twice."
    if design.oversample and all(pair.weight == 1 for pair in pairs):
        yield "--oversample changed nothing: such pairs are already that common, or there are too few to choose from."


def _write(out: Path, design: Design, made: list[tuple[Pair, Texts]]) -> None:
    meta = {"design": design.model_dump(), "invitation": secrets.token_hex(12), "researcher": secrets.token_hex(16)}
    out = out.resolve()
    scratch = out.with_name(f".study-{secrets.token_hex(6)}.tmp")
    try:
        make_private_folder(scratch)
        store.write_new(scratch, meta, made)
        briefing.write_default(scratch, min(design.per_rater, len(made)))
        make_private_folder(out)
        for name in (briefing.FILE, store.DATABASE):
            shutil.move(scratch / name, out / name)
    except OSError as error:
        raise UsageError(f"Cannot write the study to {out}: {error.strerror}. Choose another --out.") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)

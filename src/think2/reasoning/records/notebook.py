"""An answer as HTML, for notebooks."""

from html import escape
from typing import TYPE_CHECKING

from think2.markup import Mark, stylesheet, to_html
from think2.reasoning.records.events import Finding

if TYPE_CHECKING:
    from think2.reasoning.records.trace import Answer

_COLOURS = {"checked": "#14703f", "unchecked": "#5f616b", "doubtful": "#8f5200", "abstained": "#b92525"}


def answer_html(answer: "Answer") -> str:
    """Its colours suit light and dark themes alike. The classes keep MathJax from reading a `$` in the text."""
    colour, usage = _COLOURS[answer.status], answer.usage
    marks = [Mark(*found.span, found.message) for found in answer.findings if found.span and not found.passed]
    calls = [f"{call['function']['name']}({call['function']['arguments']})" for call in answer.tool_calls]
    facts = [answer.model, f"{usage.calls} call{'s' * (usage.calls != 1)}", f"{usage.total_tokens:,} tokens"]
    if usage.cost is not None:
        facts.append(f"cost {usage.cost:.6f}")
    if answer.confidence is not None:
        kind = "calibrated" if answer.calibrated else "uncalibrated"
        facts.insert(0, f"confidence {min(answer.confidence, 0.99):.0%} ({kind})")
    is_working = answer.bare and answer.trace.reply_call is None and "\n" in answer.text.strip()
    result = f"<p><b>Answer: {escape(answer.short_text)}</b></p>" if is_working else ""
    findings = "".join(map(_finding, sorted(answer.findings, key=lambda found: found.passed)))
    return (
        f"<style>{stylesheet()}</style>"
        f'<div class="tex2jax_ignore mathjax_ignore" style="padding:.3em .9em;border-left:4px solid {colour}">'
        f"{to_html(answer.text, marks=marks, links=True, verbatim=answer.parsed is not None)}"
        f"{''.join(f'<pre>{escape(call)}</pre>' for call in calls)}{result}"
        f'<p style="margin:.6em 0 .3em"><b style="padding:.1em .6em;border-radius:1em;background:{colour};color:#fff">'
        f"{answer.status.capitalize()}</b> {escape(bare_conclusion(answer))}</p>"
        f'{findings}<small style="opacity:.7">{escape(" · ".join(facts))}</small></div>'
    )


def bare_conclusion(answer: "Answer") -> str:
    """The conclusion without the faults that it quotes, for a page that lists the findings under it."""
    conclusion = answer.trace.conclusion
    for finding in answer.findings:
        if finding.is_fault:
            conclusion = conclusion.replace(finding.message, "")
    return conclusion.strip()


def _finding(finding: Finding) -> str:
    said = finding.headline if finding.span and finding.headline else finding.message
    quote = f"<blockquote>{escape(finding.quote)}</blockquote>" if finding.quote and finding.quote not in said else ""
    return f"<div>{'✓' if finding.passed else '✗' if finding.is_fault else '?'} {escape(said)}{quote}</div>"

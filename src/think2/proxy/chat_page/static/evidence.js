// A text with its checked and doubted statements marked, and the findings on it.

import { count, h } from "./dom.js";

const LABELS = { passed: "Passed: ", failed: "Failed: ", hint: "Uncertain: " };
const JUDGE = "The judge is a model that compares each statement with the sources. Its quotes and sums are then verified.";

export const isFault = (finding) => !finding.passed && finding.strength !== "hint";
const kindOf = (...findings) => (findings.some(isFault) ? "failed" : findings.every((each) => each.passed) ? "passed" : "hint");

/** `html` is the server's rendering, in which each mark's title lists the places of its findings. */
export function markedText(html, findings) {
  const text = h("div", { className: "text", innerHTML: html });
  // Bold type or a formula cuts a statement into several marks. They open together, and Tab stops at the first.
  const statements = new Map();
  for (const mark of text.querySelectorAll("mark")) statements.set(mark.title, [...(statements.get(mark.title) ?? []), mark]);
  let shown = null;
  const toggle = (marks, own) => {
    const wasOpen = shown?.marks === marks;
    shown?.panel.remove();
    for (const mark of shown?.marks ?? []) mark.ariaExpanded = "false";
    shown = wasOpen ? null : { marks, panel: h("div", { className: `evidence ${kindOf(...own)}`, role: "note" }, evidence(own)) };
    if (!shown) return;
    for (const mark of marks) mark.ariaExpanded = "true";
    const block = marks.at(-1).closest(".markup > *, .markup li");
    block.insertAdjacentElement(block.matches("li") ? "beforeend" : "afterend", shown.panel);
    shown.panel.scrollIntoView({ block: "nearest" });
  };
  for (const [places, marks] of statements) {
    const own = places.split(" ").map((place) => findings[place]);
    const activate = (event) => {
      const isMeant = event.key ? event.key === "Enter" || event.key === " " : !event.target.closest("a") && !String(getSelection());
      if (!isMeant) return;
      event.preventDefault();
      toggle(marks, own);
    };
    for (const mark of marks) {
      Object.assign(mark, { title: "Show the evidence", className: kindOf(...own), role: "button", ariaExpanded: "false" });
      Object.assign(mark, { tabIndex: mark === marks[0] ? 0 : -1, onclick: activate, onkeydown: activate });
    }
  }
  return text;
}

const said = ({ html, message }) => h("div", html ? { innerHTML: html } : { textContent: message });
const figure = (caption, content) => h("figure", {}, h("figcaption", {}, caption), content);

/** The faults, then each quotation and calculation once. A pass only repeats the statement, so its evidence speaks for it. */
function evidence(findings) {
  const quotations = new Map(findings.flatMap((finding) => finding.quotations ?? []).map((each) => [each.html, each.source]));
  const calculations = findings.flatMap((finding) => finding.calculation?.split("; ") ?? []);
  const shown = [
    ...[...quotations].map(([html, source]) => figure(source, h("blockquote", { innerHTML: html }))),
    ...calculations.map((calculation) => figure("Calculation", h("code", {}, calculation))),
  ];
  return [...findings.filter((finding) => !finding.passed || shown.length === 0).map(said), ...shown];
}

function item(finding) {
  const label = h("span", { className: "for-screen-readers" }, LABELS[kindOf(finding)]);
  return h("li", { className: kindOf(finding) }, label, finding.span || finding.passed ? said(finding) : evidence([finding]));
}

/** Faults are always in view, with no passes beside them. A statement that passed is marked in the text instead. */
export function findingList(findings) {
  const list = (chosen) => chosen.length > 0 && h("ul", {}, chosen.map(item));
  const failed = findings.filter((finding) => !finding.passed).sort((one, other) => isFault(other) - isFault(one));
  const passed = findings.some(isFault) ? [] : findings.filter((finding) => finding.passed && !finding.span);
  const rest = passed.length > 1 ? h("details", {}, h("summary", {}, `${count(passed.length, "check")} passed`), list(passed)) : list(passed);
  const notes = [findings.some((each) => each.span) && "Click underlined words for the evidence.", findings.some((each) => each.check === "judge") && JUDGE];
  const help = notes.filter(Boolean).join(" ");
  return h("div", { className: "findings" }, list(failed), rest, help && h("small", {}, help));
}

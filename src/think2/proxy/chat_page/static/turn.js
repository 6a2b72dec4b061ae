// One question with its steps and its answer.

import { count, h } from "./dom.js";
import { findingList, markedText } from "./evidence.js";
import { StepsView } from "./steps.js";

export const STATUS = { checked: "Checked", unchecked: "Unchecked", doubtful: "Doubtful", abstained: "No answer", withheld: "Withheld" };

/** The answer, or else the latest draft of one. */
export const replyOf = (turn) => turn.answer ?? turn.steps.findLast((step) => step.isReply && step.text);

export function documentChip({ name }, ...controls) {
  return h("li", { title: name }, h("span", {}, name), controls);
}

export class TurnView {
  constructor(turn, retry) {
    this.turn = turn;
    this.retry = h("button", { className: "quiet retry", onclick: retry }, "Retry");
    this.steps = new StepsView(turn.steps);
    const documents = h("ul", { className: "documents" }, turn.documents.map((each) => documentChip(each)));
    const question = h("div", { className: "question" }, documents, h("p", { dir: "auto" }, turn.question));
    this.element = h("article", { className: "turn" }, question, this.steps.element);
  }

  finish() {
    const { answer, error, stopped } = this.turn;
    const reply = replyOf(this.turn);
    const why = error ?? (stopped ? "Stopped before the answer was finished and checked." : "This answer is not finished.");
    this.steps.finish(answer, reply?.call);
    if (reply) {
      const under = h("div", { className: "under" }, h("span", {}, answer && cost(answer)), copyButton(reply.text), this.retry);
      this.element.append(card(answer ?? { ...reply, status: "unchecked", confidence: null, conclusion: why }), under);
    } else this.element.append(h("div", { className: `notice ${error ? "bad" : ""}` }, h("span", {}, why), this.retry));
    return this;
  }
}

function card(reply) {
  const badge = h("span", { className: `badge ${reply.status}` }, reply.usage ? STATUS[reply.status] : "Unfinished");
  const why = h("p", {}, reply.conclusion);
  const verdict = h("div", { className: "verdict" }, h("p", {}, badge, confidence(reply)), why, findingList(reply.findings));
  return h("section", { className: `answer ${reply.status}`, ariaLabel: "Answer" }, markedText(reply.html, reply.findings), verdict);
}

function confidence({ confidence, calibrated }) {
  if (confidence === null) return "";
  const chance = h("b", {}, `${Math.min(99, Math.round(confidence * 100))}% likely to be right`);
  return h("span", { className: "confidence" }, chance, calibrated ? ", as measured for this model" : ", by a rough estimate");
}

function cost({ usage, model }) {
  const tokens = (usage.estimated ? "about " : "") + count(usage.prompt_tokens + usage.completion_tokens, "token");
  const price = usage.cost !== null && `cost ${usage.cost.toLocaleString("en", { maximumSignificantDigits: 2 })} in the currency of your prices`;
  return [model, count(usage.calls, "call"), tokens, `${usage.seconds.toFixed(1)}\u00a0s`, price].filter(Boolean).join(" · ");
}

function copyButton(text) {
  const button = h("button", { className: "quiet", ariaLive: "polite" }, "Copy");
  button.onclick = () => {
    // Not navigator.clipboard, which a page lacks when it is served over plain HTTP to another machine.
    const fill = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fill);
    button.textContent = document.execCommand("copy") ? "Copied" : "Not copied";
    document.removeEventListener("copy", fill);
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
  return button;
}

// One question with its steps and its answer.

import { count, h } from "./dom.js";
import { findingList, markedText } from "./evidence.js";
import { StepsView } from "./steps.js";

export const STATUS = { checked: "Checked", unchecked: "Unchecked", doubtful: "Doubtful", abstained: "No answer" };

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
    const { answer, error } = this.turn;
    this.steps.finish(answer);
    const ending = h("div", { className: `notice ${error ? "bad" : ""}` }, h("span", {}, error ?? "Stopped before there was an answer."));
    this.element.append(answer ? answerCard(answer) : ending);
    if (answer) this.element.append(h("div", { className: "under" }, h("span", {}, cost(answer)), copyButton(answer.text), this.retry));
    else ending.append(this.retry);
    return this;
  }
}

function answerCard(answer) {
  const badge = h("span", { className: `badge ${answer.status}` }, STATUS[answer.status]);
  const why = h("p", {}, answer.conclusion);
  const verdict = h("div", { className: "verdict" }, h("p", {}, badge, confidence(answer)), why, findingList(answer.findings));
  return h("section", { className: `answer ${answer.status}`, ariaLabel: "Answer" }, markedText(answer.html, answer.findings), verdict);
}

function confidence({ confidence, calibrated }) {
  if (confidence === null) return "";
  const title = calibrated ? "Fitted to this model and task by think2 calibrate." : "From built-in weights, not fitted to this model.";
  const percent = Math.min(99, Math.round(confidence * 100));
  return h("span", { className: "confidence", title }, h("b", {}, `${percent}% confidence`), calibrated ? " calibrated" : " uncalibrated");
}

function cost({ usage, model }) {
  const tokens = (usage.estimated ? "about " : "") + count(usage.prompt_tokens + usage.completion_tokens, "token");
  const price = usage.cost !== null && `cost ${usage.cost.toLocaleString("en", { maximumSignificantDigits: 2 })}`;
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

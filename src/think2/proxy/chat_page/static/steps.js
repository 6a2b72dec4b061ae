// How an answer came about: one step a model call, drawn as it happens.

import { count, h } from "./dom.js";
import { findingList, isFault, markedText } from "./evidence.js";

const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

class StepView {
  constructor(step) {
    this.step = step;
    this.heading = h("summary");
    this.thinking = h("div", { className: "thinking", dir: "auto", tabIndex: 0, role: "group", ariaLabel: "Thinking" }, step.thinking);
    this.probe = h("p", { className: "reason" });
    this.text = h("div", { className: "draft" });
    this.findings = h("div");
    const reason = step.reason && h("p", { className: "reason" }, step.reason);
    this.details = h("details", { open: true }, this.heading, reason, this.thinking, this.probe, this.text);
    this.element = h("li", {}, this.details, this.findings);
    this.draw();
  }

  update({ thinking, ...changes }) {
    const box = this.thinking;
    const follows = box.scrollHeight - box.scrollTop - box.clientHeight < 30;
    if (thinking) box.append(thinking);
    if (follows) box.scrollTop = box.scrollHeight;
    Object.assign(this.step, changes).thinking += thinking;
    this.draw();
  }

  draw() {
    const { purpose, tokens, probe, html, findings } = this.step;
    this.failed = findings.some(isFault);
    this.element.className = this.failed ? "failed" : findings.some((f) => f.passed) ? "passed" : tokens >= 0 ? "done" : "running";
    this.heading.replaceChildren(capitalized(purpose), h("small", {}, tokens ? count(tokens, "token") : ""));
    this.probe.textContent = probe ?? "";
    if (html) this.text.replaceChildren(markedText(html, findings));
    this.findings.replaceChildren(findingList(findings));
  }
}

export class StepsView {
  constructor(steps) {
    this.steps = steps;
    this.views = new Map(steps.map((step) => [step.call, new StepView(step)]));
    this.summary = h("summary", {}, "Starting");
    this.list = h("ol", {}, [...this.views.values()].map((view) => view.element));
    this.element = h("details", { className: "steps working", open: true }, this.summary, this.list);
  }

  /** Records the server's changes to one step, and draws them. */
  update(changes) {
    if (!this.views.has(changes.call)) {
      const step = { findings: [], ...changes, thinking: "" };
      this.steps.push(step);
      this.views.set(step.call, new StepView(step));
      this.list.append(this.views.get(step.call).element);
    }
    const view = this.views.get(changes.call);
    view.update(changes);
    this.say(view.step.isCheck || view.step.tokens >= 0 ? "Checking" : changes.thinking ? "Thinking" : changes.text ? "Writing" : "Waiting for the model");
  }

  say(activity) {
    if (this.summary.textContent !== activity) this.summary.textContent = activity;
  }

  /** `shown` is the call whose text stands below. The steps stay in view if they hold a fault that it no longer has. */
  finish(answer, shown) {
    const caught = this.steps.filter((step) => step.call !== shown && step.findings.some(isFault));
    const isMended = caught.length > 0 && Boolean(answer) && !answer.findings.some(isFault);
    const note = isMended ? ` · ${count(caught.length, "faulty attempt")} caught` : "";
    this.say(`${count(this.steps.length, "step")}${note}`);
    this.element.classList.remove("working");
    this.element.hidden = !this.steps.some((step) => step.html || step.thinking);
    this.element.open = isMended || (!answer && shown === undefined);
    for (const [call, view] of this.views) {
      view.details.open = call !== shown && (view.failed || !answer);
      view.findings.hidden = call === shown; // they stand under the answer
    }
  }
}

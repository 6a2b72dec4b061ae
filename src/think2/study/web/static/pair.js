// One pair, in three steps: response A alone, response B alone, and the two together.

const STEPS = [
  { part: "a", name: "Response A", task: "Judge response A by itself" },
  { part: "b", name: "Response B", task: "Judge response B by itself" },
  { part: "pair", name: "Compare", task: "Compare the two" },
];

function button(name, text, action) {
  return Object.assign(el(name, text), { type: action ? "button" : "submit", onclick: action ?? null });
}

function sections(list) {
  return list.map(({ label, html }) => el(label === "Thinking" ? "div.section.aside" : "div.section", el("p.label", label), markup(html)));
}

// Unsent answers are kept by pair, and read afresh for every change: another tab may have added to them.
const draftName = (pair) => `draft ${pair.id}`;
const draftOf = (pair) => recall(draftName(pair)) ?? { step: 0, answers: { a: {}, b: {}, pair: {} } };

function pairScreen(state, { redraw, send }) {
  const { pair } = state;
  const draft = draftOf(pair);
  const step = STEPS[draft.step];
  const isLast = step.part === "pair";
  const move = (by) => {
    remember(draftName(pair), { ...draftOf(pair), step: draft.step + by });
    redraw();
  };

  const form = questionForm(pair.rubric[step.part], draft.answers[step.part], (answers) => {
    const kept = draftOf(pair);
    Object.assign(kept.answers[step.part], answers);
    remember(draftName(pair), kept);
  });
  const onward = button("button.primary", isLast ? "Save and continue" : "Next");
  form.prepend(el("h2", step.task));
  const keys = el("p.note.keys", "Keys: 1, 2 or 3 answers. Enter goes on.");
  form.append(el("div.actions", keys, draft.step > 0 && button("button", "Back", () => move(-1)), onward));
  form.onsubmit = (event) => {
    event.preventDefault();
    if (isLast) send({ id: pair.id, answers: { ...draftOf(pair).answers, pair: draft.answers.pair } });
    else move(1);
  };

  const response = (side) => el(`section.card.response`, el("h2", `Response ${side.toUpperCase()}`), sections(pair[side]));
  const responses = (isLast ? ["a", "b"] : [step.part]).map(response);
  return [
    heading(state, draft.step),
    el(
      isLast ? "div.rating.wide" : "div.rating",
      el("div", el("section.card.lead.question", sections(pair.question)), el(isLast ? "div.both" : "div", responses)),
      form,
    ),
    shortcut(form),
  ];
}

// On a narrow screen the questions follow the text. This leads to them, and back to where the rater was reading.
function shortcut(form) {
  let [isInView, readingAt] = [false, null];
  const made = button("button.shortcut", "", () => {
    if (isInView) return scrollTo(0, readingAt);
    readingAt = scrollY;
    form.scrollIntoView();
  });
  new IntersectionObserver((entries) => {
    isInView = entries.at(-1).isIntersecting;
    made.textContent = isInView ? "↑ Text" : "↓ Questions";
    made.classList.toggle("back", isInView);
    made.hidden = isInView && readingAt === null;
  }).observe(form);
  return made;
}

function heading({ done, total, code }, current) {
  const steps = STEPS.map(({ name }, at) => Object.assign(el("li", name), { ariaCurrent: at === current ? "step" : null }));
  const bar = Object.assign(el("progress"), { max: total, value: done + current / STEPS.length, ariaLabel: "Progress" });
  return el("header.standing", el("h1", `Pair ${done + 1} of ${total}`), code && el("span.note", `Your completion code: ${code}`), el("ol.steps", steps), bar);
}

// `answers` is kept up to date as the rater chooses.
function questionForm(questions, answers, changed) {
  const groups = questions.map(({ key, title, text, options }) => {
    const choices = Object.entries(options).map(([value, label]) => {
      const input = { type: "radio", name: key, value, required: true, checked: answers[key] === value };
      return el("label", Object.assign(el("input"), input), el("span", label));
    });
    return el("fieldset", el("legend", el("b", title), el("span", text)), el("div.options", choices));
  });
  const form = el("form.card.rubric", el("div.groups", groups));

  // Without a fix there is nothing that could have improved the answer.
  const improved = groups[questions.findIndex(({ key }) => key === "improved")];
  const settle = () => {
    if (!improved) return;
    const [yes, no] = improved.elements;
    if (answers.fix === "no") [no.checked, answers.improved] = [true, "no"];
    else if (improved.disabled) [yes.checked, no.checked, answers.improved] = [false, false, undefined];
    improved.disabled = answers.fix === "no";
  };
  form.onchange = ({ target }) => {
    answers[target.name] = target.value;
    settle();
    changed(answers);
  };
  settle();
  return form;
}

// Up, Down and Space go on reading wherever the focus is. In a form they would otherwise answer, or save.
function scrollByKey(event) {
  const distance = { ArrowDown: 40, ArrowUp: -40, " ": innerHeight * (event.shiftKey ? -0.85 : 0.85) }[event.key];
  if (!distance || !event.target.closest?.("form.rubric")) return;
  event.preventDefault();
  if (event.type === "keydown") scrollBy(0, distance);
}

// A digit answers the question in focus, or else the first open one, or the first, and moves to the next. Enter goes on.
function answerByKey(event) {
  const form = document.querySelector("form.rubric");
  if (!form || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.key === "Enter" && !event.target.closest("button, a")) {
    event.preventDefault();
    if (!event.repeat) form.requestSubmit();
  }
  if (event.repeat || !/^[1-3]$/.test(event.key)) return;
  const groups = () => [...form.querySelectorAll("fieldset:enabled")];
  const isDone = event.target.matches(".primary"); // a digit too many changes nothing
  const group = event.target.closest("fieldset") ?? groups().find((each) => !each.querySelector(":checked")) ?? (isDone ? null : groups()[0]);
  const choice = group?.elements[Number(event.key) - 1];
  if (!choice) return;
  event.preventDefault();
  choice.click();
  const next = groups()[groups().indexOf(group) + 1];
  (next?.querySelector(":checked") ?? next?.elements[0] ?? form.querySelector(".primary")).focus();
}

// Any two strategies of any runs, on the graded items that both have. item_data.py supplies the tests.

const isGraded = (result) => result && result[1] !== "error" && result[1] !== "ungraded";
const money = (value) => value.toLocaleString("en", value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
const negated = (gap) => gap.replace(/^[+-]/, (sign) => (sign === "+" ? "-" : "+"));

// "fixed", "broken", "same", "guessed", or undefined unless both are graded.
function change(results, arm, against) {
  const pair = [arm, against].map((wanted) => results.find(([each]) => each === wanted));
  if (!pair.every(isGraded)) return undefined;
  if (pair.some(([, outcome]) => outcome === "guessed")) return "guessed";
  const [right, wasRight] = pair.map(([, outcome]) => outcome === "correct");
  return right === wasRight ? "same" : right ? "fixed" : "broken";
}

function comparison({ arms, items, tests }, names) {
  const [arm, against] = [arms.indexOf(names.arm), arms.indexOf(names.against)];
  const shared = items.filter((item) => (!names.task || item.task === names.task) && change(item.results, arm, against));
  if (arm === against || !shared.length) return el("p.note", "Choose two strategies that share graded items.");

  const figures = [arm, against].map((wanted) => {
    const results = shared.map((item) => item.results.find(([each]) => each === wanted));
    const mean = (value) => results.reduce((sum, each) => sum + value(each), 0) / results.length;
    const share = (outcome) => mean((each) => each[1] === outcome) * 100;
    const ends = share("guessed") ? [share("correct"), share("correct") + share("guessed")] : [share("correct")];
    return {
      "Accuracy, %": ends.map((end) => end.toFixed(1)).join(" to "),
      "Abstained, %": share("abstained").toFixed(1),
      "Tokens an item": number(Math.round(mean((each) => each[3]))),
      "Cost of 1,000 items": results.every((each) => each[4] !== null) ? money(mean((each) => each[4]) * 1000) : "–",
    };
  });
  const headers = Object.keys(figures[0]).filter((name, at) => !at || figures.some((each) => !["–", "0.0"].includes(each[name])));
  const cell = (name, text) => Object.assign(el("td", text), { title: name });
  const rows = figures.map((each, at) => el("tr", el("th", at ? names.against : names.arm), headers.map((name) => cell(name, each[name]))));

  const [fixed, broken] = ["fixed", "broken"].map((show) => shared.filter((item) => change(item.results, arm, against) === show).length);
  const counted = (count, show) => (count ? link({ ...names, show }, `${show} ${number(count)}`) : `${show} none`);
  const tasks = new Set(shared.map((item) => item.task));
  const task = tasks.size > 1 ? "" : shared[0].task;
  const test = tests.find(([name, ...pair]) => [names.task, task].includes(name) && [arm, against].every((each) => pair.slice(0, 2).includes(each)));
  return [
    el("div.scroll", el("table", el("thead", el("tr", el("th", "Strategy"), headers.map((name) => el("th", name)))), el("tbody", rows))),
    el(
      "p",
      `On ${number(shared.length)} shared items: `, counted(fixed, "fixed"), ", ", counted(broken, "broken"),
      test ? verdict(test, arm) : ".",
    ),
  ];
}

function verdict([, , candidate, gap, bounds, p, significant, guessed], arm) {
  const range = (ends) => (candidate === arm ? ends : ends.map(negated).reverse()).join(" to ");
  const figures = `${guessed ? `, guessed ${number(guessed)}` : ""}, a gap of ${range(gap)} points (95% interval ${range(bounds)}`;
  if (p === "–") return `${figures}). Whether the difference is significant hangs on guessed grades.`;
  return `${figures}, corrected p ${p}). ${significant ? "The difference is significant." : "The data cannot tell them apart."}`;
}

function offer(select, options) {
  for (const [value, text = value] of options) select.add(new Option(visible(text), value));
}

function startComparing(form, index) {
  const { task, arm, against } = form.elements;
  offer(task, [...new Set(index.items.map((item) => item.task))].map((name) => [name]));
  for (const select of [arm, against]) offer(select, index.arms.map((name) => [name]));
  arm.selectedIndex = index.arms.length - 1;
  for (const [name, value] of Object.entries(index.advised)) form.elements[name].value = value;
  const show = () => form.querySelector("output").replaceChildren(el("div", comparison(index, Object.fromEntries(new FormData(form)))));
  form.addEventListener("input", show);
  show();
}

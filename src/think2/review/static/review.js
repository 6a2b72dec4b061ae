// The review page: answers from the server, the reader's marks, and a count of what has arrived since the list was drawn.

const POLL_MS = 3000;
const HOME = location.pathname.replace(/\/$/, "");

async function call(path, body) {
  const sending = body && { method: "PUT", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`${HOME}/${path}`, sending).catch(() => {
    throw new Error("The server does not answer. Run think2 review again, and open its new link.");
  });
  const reply = await response.json().catch(() => ({ error: `The server failed (${response.status}). See its terminal.` }));
  if (!response.ok) throw Object.assign(new Error(reply.error), { current: reply.current });
  return reply;
}

const list = new AnswerList({
  rows(filters, after) {
    const given = Object.entries({ ...filters, after }).filter(([, value]) => value !== null && value !== "");
    return call(`rows?${new URLSearchParams(given)}`);
  },
  entry: ({ id }) => call(`answer?${new URLSearchParams({ id })}`),
});

const fields = ["answer", "note"].map(byId);
const drafts = new Map(); // by key: what was typed and is not yet saved
const undoable = [];
let isSaving = false;
let arrivedBefore = null;

function showControls(row) {
  const { answer, note } = drafts.get(row?.key) ?? row?.feedback ?? {};
  [fields[0].value, fields[1].value] = [answer ?? "", note ?? ""];
  for (const node of [...fields, byId("right"), byId("wrong")]) node.disabled = !row;
  byId("right").ariaPressed = String(row?.feedback?.correct === true);
  byId("wrong").ariaPressed = String(row?.feedback?.correct === false);
  byId("clear").disabled = !row?.feedback;
  byId("undo").disabled = !undoable.length;
}

function redraw(row, feedback) {
  for (const each of [row, ...list.rows.filter(({ key }) => key === row.key)]) list.draw(Object.assign(each, { feedback }));
}

// Runs `then` only if the server has stored it.
async function save(row, feedback, then) {
  if (isSaving) return;
  isSaving = true;
  try {
    await call("feedback", { id: row.id, feedback, seen: row.feedback });
    const before = row.feedback;
    drafts.delete(row.key);
    redraw(row, feedback);
    await then(before);
    refresh();
  } catch (error) {
    if (error.current !== undefined) {
      redraw(row, error.current);
      showControls(list.shown);
    }
    list.say(`Not saved. ${error.message}`, true);
  }
  isSaving = false;
}

function mark(correct) {
  const row = list.shown;
  if (!row) return;
  const [typed, note] = fields.map((field) => field.value.trim() || null);
  // The answer that was typed for a wrong reply does not hold once the reply is marked right.
  const answer = correct && row.feedback?.correct === false && typed === row.feedback.answer?.trim() ? null : typed;
  const sampled = list.listing.filters.order === "random" || Boolean(row.feedback?.sampled);
  save(row, correct === null ? null : { correct, answer, note, sampled }, async (before) => {
    undoable.push({ row, before });
    const moved = correct !== null && row === list.current && (await list.move(1));
    const said = correct === null ? "The mark is removed." : `Marked ${correct ? "right" : "wrong"}`;
    list.say(correct === null ? said : moved ? `${said}: ${row.question.slice(0, 40)}${row.question.length > 40 ? "…" : ""}` : `${said}.`);
    showControls(list.shown);
  });
}

function undo() {
  const { row, before } = undoable.at(-1) ?? {};
  if (!row) return;
  const typed = row.feedback;
  save(row, before, async () => {
    undoable.pop();
    if (typed && !before) drafts.set(row.key, typed);
    await list.open(list.rows.find(({ key }) => key === row.key) ?? row);
    list.say("Undone.");
  });
}

async function refresh() {
  try {
    const counts = await call("counts");
    list.showCounts(counts);
    const fresh = counts.arrived - (arrivedBefore ??= counts.arrived);
    Object.assign(byId("fresh"), { hidden: fresh <= 0, textContent: `Show ${number(fresh)} new` });
    byId("totals").textContent = `${counted(counts.total, "answer")} · ${number(counts.marked)} marked`;
    if (fresh > 0 && list.listing.isWhole && !list.rows.length) list.load();
  } catch (error) {
    byId("totals").textContent = error.message;
  }
}

list.onOpen = (row, entry) => {
  fields[0].placeholder = entry?.call_form ? `Such as ${visible(entry.call_form)}` : "The right answer";
  showControls(row);
};
list.isDone = (row) => list.listing.filters.order === "random" && row.feedback?.sampled;
list.onLoad = () => {
  arrivedBefore = null;
  refresh();
};
// A filtered sample would not be random. Disabled fields are left out of the request.
list.form.order.addEventListener("input", ({ target }) => {
  const isRandom = target.value === "random";
  for (const name of ["status", "check", "marked", "search"]) list.form[name].disabled = isRandom;
  [byId("ranked").hidden, byId("sampled").hidden] = [isRandom, !isRandom];
});
byId("sample").onclick = () => {
  list.form.order.value = "random";
  list.form.order.dispatchEvent(new Event("input", { bubbles: true }));
};
byId("fresh").onclick = () => list.load();

for (const field of fields) {
  field.oninput = () => {
    if (list.shown) drafts.set(list.shown.key, { answer: fields[0].value, note: fields[1].value });
    list.say(field.id === "answer" ? "Enter saves it, and marks the reply wrong." : "It is saved with the mark.");
  };
  field.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    field.blur();
    const correct = field.id === "answer" && field.value.trim() ? false : list.shown?.feedback?.correct;
    if (correct !== undefined) mark(correct);
  };
}
onbeforeunload = (event) => {
  if ([...drafts.values()].some(({ answer, note }) => answer || note)) event.preventDefault();
};
Object.assign(list.keys, { r: () => mark(true), w: () => mark(false), u: undo, a: () => fields[0].focus(), n: () => fields[1].focus() });
for (const [id, key] of Object.entries({ right: "r", wrong: "w", undo: "u" })) byId(id).onclick = list.keys[key];
byId("clear").onclick = () => mark(null);
setInterval(() => document.hidden || refresh(), POLL_MS);
list.load();

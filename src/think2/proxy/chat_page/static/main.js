import * as api from "./api.js";
import { isReading, setAttached, showAttached } from "./attachments.js";
import { byId, h, notify } from "./dom.js";
import { checkHealth } from "./health.js";
import * as store from "./store.js";
import { STATUS, TurnView, replyOf } from "./turn.js";

const RETURNS = `# Returns
Items can be returned within 30 days of delivery, unused and in their packaging.
Return shipping costs $6.95, which we take from the refund.
Sale items can be exchanged but not refunded.`;
const EXAMPLES = [
  { question: "A hall has 47 rows of 38 seats, and 1,269 seats are sold. How many are free?", documents: [] },
  { question: "What does a return cost, and when do I get my money?", documents: [{ name: "returns.md", text: RETURNS }] },
];

const [box, scroller] = [byId("question"), byId("scroller")];
const views = new WeakMap();
let running = null;
let followedTo = 0;

/** Draws the stored conversation. A retry's steps stand under the answer that they may replace. */
function show() {
  const { turns } = store.load();
  const elements = turns.map((turn) => {
    const isRunning = turn.id === running?.turn.id;
    if (isRunning && !running.earlier) return running.view.element;
    if (!views.has(turn)) views.set(turn, new TurnView(turn, () => ask(turn.question, turn)).finish());
    return isRunning ? [views.get(turn).element, running.view.steps.element] : views.get(turn).element;
  });
  byId("turns").replaceChildren(...elements.flat());
  byId("turns").classList.toggle("busy", Boolean(running));
  byId("welcome").hidden = turns.length > 0;
  byId("new").hidden = turns.length === 0;
  byId("send").disabled = Boolean(running);
  byId("stop").hidden = !running;
  box.placeholder = turns.length ? "Ask a follow-up" : "Ask a question";
  showAttached();
}

/** Keeps the end in view, unless the reader has scrolled up from it. */
function following(change) {
  const follows = scroller.scrollTop >= followedTo || scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 8;
  change();
  if (follows && byId("welcome").hidden) scroller.scrollTop = scroller.scrollHeight;
  followedTo = follows ? scroller.scrollTop : Infinity;
}

/** An unfinished turn is sent as far as it got, unless the server refused it. Some models need the roles to alternate. */
function messagesUpTo(last) {
  const messages = [];
  const say = (role, content) => {
    if (messages.at(-1)?.role === role) messages.at(-1).content += `\n\n${content}`;
    else if (content) messages.push({ role, content });
  };
  for (const turn of store.load().turns.filter((turn) => turn.id !== last.id && !turn.refused)) {
    say("user", turn.question);
    say("assistant", replyOf(turn)?.text);
  }
  say("user", last.question);
  return messages;
}

/** A retry replaces the `earlier` turn only once it has got as far. */
function keep({ turn, earlier }) {
  const replaces = !earlier || turn.answer || (!earlier.answer && (replyOf(turn) || !replyOf(earlier)));
  if (replaces) store.put(turn);
  else notify("problem", `${turn.error ?? "Stopped."} The earlier reply is kept.`);
}

async function ask(question, earlier) {
  const { documents } = store.load();
  const turn = { id: earlier?.id ?? Math.random(), question, documents: documents.map(({ name }) => ({ name })), steps: [] };
  const own = (running = { turn, earlier, view: new TurnView(turn), control: new AbortController() });
  notify("problem");
  if (!earlier) store.put(turn);
  followedTo = 0;
  following(show);
  box.focus();
  try {
    const request = { messages: messagesUpTo(turn), documents, effort: byId("effort").value || null };
    for await (const event of api.ask(request, own.control.signal)) {
      if (event.answer) turn.answer = event.answer;
      else following(() => own.view.steps.update(event));
    }
  } catch (error) {
    if (own.control.signal.aborted) turn.stopped = true;
    else Object.assign(turn, { error: error.message, refused: error.type === "invalid_request_error" });
    checkHealth();
  }
  if (running !== own) return; // a new chat has begun
  running = null;
  following(() => {
    keep(own);
    show();
  });
  byId("announcer").textContent = turn.answer ? `${STATUS[turn.answer.status]}. ${turn.answer.text}` : (turn.error ?? "Stopped.");
}

function write(text) {
  box.value = text;
  fitBox();
  box.focus();
}

function fitBox() {
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
}

function stop() {
  running?.control.abort();
  box.focus();
}

function abandon() {
  stop();
  running = null;
}

byId("composer").onsubmit = (event) => {
  event.preventDefault();
  const question = box.value.trim();
  if (running || !question) return;
  if (isReading()) return notify("problem", "A document is still being read. Send again in a moment.");
  write("");
  ask(question);
};
box.oninput = fitBox;
box.onkeydown = (event) => {
  // A phone's keyboard has no Shift+Enter, so there Enter starts a new line.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  byId("composer").requestSubmit();
};
byId("stop").onclick = stop;
addEventListener("keydown", (event) => event.key === "Escape" && running && stop());
byId("new").onclick = () => {
  if (!confirm("Start a new chat? This conversation will be deleted.")) return;
  abandon();
  store.save({ turns: [], documents: [] });
  show();
};
byId("examples").append(
  ...EXAMPLES.map(({ question, documents }) => {
    const onclick = () => {
      const own = store.load().documents.filter(({ text }) => text !== RETURNS);
      setAttached([...own, ...documents]);
      write(question);
    };
    return h("button", { onclick }, question, documents.map(({ name }) => h("small", {}, `with ${name}`)));
  }),
);
addEventListener("pagehide", () => running && keep(running));
store.onChangeInOtherTab(() => {
  const isDeleted = running && store.load().turns.length === 0;
  if (isDeleted) abandon();
  following(show);
});

following(show);
checkHealth();

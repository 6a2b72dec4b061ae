// The conversation lives in this browser only: its turns, and the documents that apply to the next question.
// A turn is {id, question, documents, steps, answer, stopped, error, refused}. Its documents are only names.

import { notify } from "./dom.js";

const NAME = "think2.chat";
const VERSION = 2;
let [chat, stored] = [{ turns: [], documents: [] }, null];

/** The conversation, with whatever another tab has changed. */
export function load() {
  const text = localStorage.getItem(NAME);
  if (text !== stored) [chat, stored] = [parse(text), text];
  return chat;
}

function parse(text) {
  try {
    const { version, turns, documents } = JSON.parse(text);
    if (version === VERSION) return { turns, documents };
    return { turns: turns.map((turn, id) => ({ ...turn, id })), documents: turns.flatMap((turn) => turn.documents) };
  } catch {
    return { turns: [], documents: [] };
  }
}

/** If the browser has no room, the steps are given up before the conversation is. */
export function save(changes) {
  chat = { ...load(), ...changes };
  for (const turns of [chat.turns, chat.turns.map((turn) => ({ ...turn, steps: turn.answer ? [] : turn.steps }))]) {
    try {
      const text = JSON.stringify({ ...chat, version: VERSION, turns });
      localStorage.setItem(NAME, text);
      stored = text;
      return;
    } catch {
      continue;
    }
  }
  notify("problem", "The browser has no room for this conversation, so a reload will lose its end.");
}

/** Adds the turn, or replaces the one with its id. */
export function put(turn) {
  const { turns } = load();
  const place = turns.findIndex(({ id }) => id === turn.id);
  save({ turns: place < 0 ? [...turns, turn] : turns.with(place, turn) });
}

export function onChangeInOtherTab(listener) {
  addEventListener("storage", (event) => event.key === NAME && listener());
}

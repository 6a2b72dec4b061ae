// The documents that apply to every question until they are removed.

import { readDocument } from "./api.js";
import { byId, h, notify } from "./dom.js";
import { server } from "./health.js";
import * as store from "./store.js";
import { documentChip } from "./turn.js";

const reading = new Set();

export const isReading = () => reading.size > 0;

export function setAttached(documents) {
  store.save({ documents });
  showAttached();
}

export function showAttached() {
  byId("attached").replaceChildren(...[...store.load().documents, ...reading].map(chip));
}

function chip(entry) {
  const onclick = () => {
    reading.delete(entry);
    setAttached(store.load().documents.filter(({ name, text }) => name !== entry.name || text !== entry.text));
    byId("question").focus();
  };
  const button = h("button", { type: "button", ariaLabel: `Remove ${entry.name}`, onclick }, "×");
  return Object.assign(documentChip(entry, button), { ariaBusy: String(reading.has(entry)) });
}

/** A file replaces an earlier one of its name, such as the version before an edit. */
async function attach(files) {
  const problems = [];
  notify("problem");
  const entries = files.map((file) => ({ name: file.name }));
  for (const entry of entries) reading.add(entry);
  showAttached();
  for (const [place, file] of files.entries()) {
    try {
      const limit = server.max_file_bytes;
      if (file.size > limit) throw new Error(`It is over the limit of ${limit.toLocaleString("en")} bytes.`);
      const { text, notices } = await readDocument(file);
      problems.push(...notices);
      const others = store.load().documents.filter(({ name }) => name !== file.name);
      if (reading.delete(entries[place])) setAttached([...others, { name: file.name, text }]);
    } catch (error) {
      reading.delete(entries[place]);
      showAttached();
      problems.push(`${file.name} was not attached. ${error.message.replace(`The source ${file.name} `, "It ")}`);
    }
  }
  if (problems.length) notify("problem", problems.join("\n"));
}

byId("attach").onclick = () => byId("files").click();
byId("files").onchange = ({ target }) => {
  attach([...target.files]);
  target.value = "";
  byId("question").focus();
};
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  if (event.dataTransfer.files.length === 0) return;
  event.preventDefault();
  attach([...event.dataTransfer.files]);
});

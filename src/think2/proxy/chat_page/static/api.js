// Calls to the server. Addresses are relative, so that the page works behind a path prefix.

const KEY = "think2.key";
const LOST = "The connection to the server was lost.";
let key = sessionStorage.getItem(KEY);

export class ServerError extends Error {
  constructor({ message, code, type }) {
    super(message);
    Object.assign(this, { code, type });
  }
}

export const hasKey = () => Boolean(key);

export function setKey(value) {
  key = value.trim();
  sessionStorage.setItem(KEY, key);
}

async function call(path, body, signal) {
  const headers = { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) };
  const request = { headers, signal, ...(body && { method: "POST", body: JSON.stringify(body) }) };
  const response = await fetch(`chat/${path}`, request).catch(lost);
  if (response.ok) return response;
  const said = await response.json().catch(() => ({}));
  throw new ServerError(said.error ?? { message: `The server answered with status ${response.status}.` });
}

function lost(error) {
  throw error.name === "AbortError" ? error : new ServerError({ message: LOST, code: "unreachable" });
}

export const status = async () => (await call("status")).json();

/** A file's text, as the server reads it. */
export async function readDocument(file) {
  const address = await new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(new Error("The browser cannot read it."));
    reader.readAsDataURL(file);
  });
  return (await call("read", { name: file.name, data: address.split(",")[1] ?? "" })).json();
}

/** Yields the changes to an answer's steps, and then the answer. */
export async function* ask(body, signal) {
  const reader = (await call("ask", body, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { value, done } = await reader.read().catch(lost);
    if (done) throw new ServerError({ message: "The connection closed before the answer was complete." });
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    for (const line of lines.filter((line) => line.startsWith("data: "))) {
      const event = JSON.parse(line.slice("data: ".length));
      if (event.error) throw new ServerError(event.error);
      yield event;
      if (event.answer) return;
    }
  }
}

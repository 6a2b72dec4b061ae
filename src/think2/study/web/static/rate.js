// The screens, from the briefing to the completion code.

const RENEW_MILLISECONDS = 30 * 1000;
const byId = (id) => document.getElementById(id);
let underWay = null;
let shown = null; // the state of the pair on screen
let standing = null; // the server's last word on this rater
let lastHeard = Date.now();

function show(...content) {
  byId("screen").replaceChildren(...content.flat(Infinity));
  byId("leaving").hidden = false;
  byId("sign-out").hidden = !token || !standing;
  shown = null;
  scrollTo(0, 0);
  const title = byId("screen").querySelector("h1");
  if (title) Object.assign(title, { tabIndex: -1 }).focus({ preventScroll: true });
}

function notice(title, ...content) {
  show(el("div.card.sheet", el("h1", title), content));
}

// One action at a time, so that a double click is one click. A failure leaves the screen as it was.
function attempt(action) {
  return (underWay ??= carryOut(action).finally(() => (underWay = null)));
}

async function carryOut(action) {
  byId("problem").textContent = "";
  try {
    await action().catch((error) => {
      if (error.status !== 401) throw error;
      return showSignedOut();
    });
  } catch (error) {
    byId("problem").textContent = error.message;
    if (!byId("screen").querySelector("button")) notice("Rating study", button("button.primary", "Try again", resume));
  }
}

function showSignedOut() {
  signOut();
  byId("confirm").close();
  notice("You are signed out", el("p", "Nothing was changed from this tab. Saved ratings are kept unless you withdraw."), button("button.primary", "Back to the start", resume));
}

async function showBriefing() {
  const { briefing } = await call("briefing");
  const box = Object.assign(el("input"), { type: "checkbox", required: true });
  const form = el("form", el("label.consent", box, "I have read this, and I agree to take part."), button("button.primary", "Start"));
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(async () => {
      standing = null;
      signIn(token ?? recall("token") ?? (await call("join", { consent: true })).token);
      await showNext();
    });
  };
  show(el("div.card.sheet", el("div.briefing", markup(briefing)), form));
}

async function showNext(more = false) {
  const state = await call("next", { more });
  [lastHeard, standing] = [Date.now(), state];
  if (state.pair) showPair(state);
  else if (state.code) showCode(state);
  else notice("No pair is free just now", el("p", "Every pair is rated, or is with someone else."), button("button.primary", "Look again", resume));
}

function showPair(state) {
  const send = (rating) =>
    attempt(async () => {
      const { saved } = await call("ratings", rating);
      remember(draftName(state.pair), null);
      const onward = button("button.primary", "Continue", resume);
      if (!saved) return notice("Already saved", el("p", "You had saved this pair before. Those answers stand, and the changes were not saved."), onward);
      // The form goes at once. Were the next request to fail, it would take changes that can no longer be saved.
      notice("Saved", onward);
      await showNext(true);
    });
  show(pairScreen(state, { redraw: () => showPair(state), send }));
  shown = state;
}

function showCode({ done, total, code, may_get_more }) {
  const left = done < total && !may_get_more ? ", and no more are left" : "";
  notice(
    "Thank you",
    el("p", `You rated ${done} ${done === 1 ? "pair" : "pairs"}${left}. Your completion code is:`),
    el("p.code", code),
    el("p", "Please keep it. It shows that you took part, and with it you can have your ratings deleted later."),
    may_get_more && el("p", "Some pairs still need a rating, though they may be with other raters. ", button("button", "Look for another", () => attempt(() => showNext(true)))),
    el("p.note", "On a shared computer? ", button("button.quiet", "Sign out for the next person", handOver)),
  );
}

function handOver() {
  signOut();
  resume();
}

function resume() {
  return attempt(token ? showNext : showBriefing);
}

// Another tab has signed out, answered or saved.
function follow({ key, newValue }) {
  if (isSignedOut()) showSignedOut();
  else if (shown && key === `${BASE} ${draftName(shown.pair)}`) newValue ? showPair(shown) : resume();
}

// Only a rater who is at work keeps hold of a pair, and is timed. A tab left open is not.
function renewHold() {
  if (!document.querySelector("form.rubric") || Date.now() - lastHeard < RENEW_MILLISECONDS) return;
  lastHeard = Date.now();
  call("next", {}).catch(() => {});
}

byId("sign-out").onclick = () =>
  notice(
    "Before you sign out",
    el("p", "Whoever began here will not be able to go on. Their saved ratings are kept, and can be deleted later with this withdrawal code:"),
    el("p.code", standing.withdrawal_code),
    el("div.actions", button("button", "Go back", resume), button("button.primary", "Sign out", handOver)),
  );
byId("withdraw").onclick = () => {
  if (isSignedOut()) showSignedOut();
  const whose = token && standing ? `Your ratings (${standing.done} so far)` : "All your ratings";
  byId("stakes").textContent = `${whose} will be deleted. This cannot be undone.`;
  byId("by-code").hidden = Boolean(token);
  byId("confirm").showModal();
};
byId("stay").onclick = () => byId("confirm").close();
byId("leave").onclick = async () => {
  byId("confirm").close();
  await underWay; // a withdrawal waits for a save, and is never dropped
  attempt(async () => {
    const code = byId("by-code").querySelector("input");
    await call("withdraw", { code: code.value });
    code.value = "";
    if (shown) remember(draftName(shown.pair), null);
    signOut();
    notice("You have withdrawn", el("p", "All your ratings have been deleted. You can close this page."));
  });
};
addEventListener("keydown", answerByKey);
addEventListener("storage", follow);
for (const kind of ["keydown", "keyup"]) addEventListener(kind, scrollByKey);
for (const kind of ["keydown", "pointerdown", "pointermove", "scroll"]) addEventListener(kind, renewHold, { passive: true });
resume();

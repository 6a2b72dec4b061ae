// The list of answers, its filters, and the one that is open. The list changes only when the reader asks.
// `source` gives `rows(filters, after)` and `entry(row)`, from the page itself or from the review server.

const PAUSE_MS = 250;
const byId = (id) => document.getElementById(id);
const isNarrow = () => matchMedia("(max-width: 54rem)").matches;

class AnswerList {
  constructor(source) {
    Object.assign(this, { source, form: byId("filters"), rows: [], shown: null, openings: 0, onOpen() {}, onLoad() {}, isDone() {} });
    this.keys = { j: () => this.move(1), k: () => this.move(-1), "/": () => this.form.search.focus() };
    let timer;
    this.form.oninput = ({ target }) => {
      clearTimeout(timer);
      timer = setTimeout(() => this.load(), target.name === "search" ? PAUSE_MS : 0);
    };
    this.form.onsubmit = (event) => (event.preventDefault(), this.form.search.blur());
    // A menu that was clicked gives the keys back. One that was reached by Tab keeps them.
    this.form.onpointerdown = this.form.onkeydown = ({ type }) => {
      this.isPointing = type === "pointerdown";
    };
    this.form.onchange = ({ target }) => this.isPointing && target.blur();
    byId("more").onclick = () => this.more();
    byId("previous").onclick = this.keys.k;
    byId("next").onclick = this.keys.j;
    // On a phone the open answer covers the list, and Back closes it.
    byId("back").onclick = () => history.back();
    history.replaceState(null, "");
    onpopstate = () => document.body.classList.toggle("reading", history.state === "reading");
    onkeydown = (event) => {
      const isTyping = event.target.matches("input, textarea, select");
      if (event.key === "Escape" && isTyping) {
        // The browser empties a search box that has lost the focus without sending an event.
        if (event.target === this.form.search && event.target.value) {
          event.target.value = "";
          event.target.dispatchEvent(new Event("input", { bubbles: true }));
        }
        event.target.blur();
      }
      const action = !(isTyping || event.ctrlKey || event.metaKey || event.altKey) && this.keys[event.key.toLowerCase()];
      if (!action) return;
      event.preventDefault();
      if (!event.repeat || "jk".includes(event.key)) action();
    };
  }

  say(text, isProblem = false) {
    for (const node of document.querySelectorAll(".notice")) {
      node.textContent = visible(text);
      node.classList.toggle("problem", isProblem);
    }
  }

  showCounts({ statuses, checks }) {
    const offer = (select, counts) => {
      for (const [name, count] of Object.entries(counts)) {
        const option = [...select.options].find(({ value }) => value === name) ?? select.appendChild(new Option("", name));
        const text = `${visible(name)} (${number(count)})`;
        if (option.text !== text) option.text = text;
      }
    };
    offer(this.form.status, statuses);
    offer(this.form.check, checks);
  }

  // Starts at the first row for which `isDone` is false.
  async load() {
    const listing = { filters: Object.fromEntries(new FormData(this.form)), after: null, keys: new Set() };
    Object.assign(this, { listing, rows: [] });
    this.onLoad(listing.filters);
    this.open(null);
    byId("rows").replaceChildren();
    await this.more();
    const first = () => this.rows.find((row) => !this.isDone(row));
    for (let had = 0; listing === this.listing && !first() && !listing.isWhole && this.rows.length > had; await this.more()) had = this.rows.length;
    if (listing !== this.listing) return;
    if (isNarrow()) first() !== this.rows[0] && first()?.node.scrollIntoView({ block: "center" });
    else await this.open(first() ?? this.rows[0]);
  }

  more() {
    const { listing } = this;
    const fetchPage = async () => {
      Object.assign(byId("more"), { hidden: true });
      byId("end").textContent = "Loading…";
      try {
        const { rows, after } = await this.source.rows(listing.filters, listing.after);
        if (listing !== this.listing) return;
        const fresh = rows.filter(({ key }) => !listing.keys.has(key) && listing.keys.add(key));
        Object.assign(listing, { after, isWhole: after === null });
        this.rows.push(...fresh);
        byId("rows").append(...fresh.map((row) => el("li", this.draw(row))));
        byId("end").textContent = !listing.isWhole ? "" : this.rows.length ? `${counted(this.rows.length, "answer")}, and no more.` : "No answers to show.";
      } catch (error) {
        if (listing === this.listing) byId("end").textContent = error.message;
      }
      if (listing === this.listing) byId("more").hidden = Boolean(listing.isWhole);
    };
    return (listing.pending ??= fetchPage().finally(() => (listing.pending = null)));
  }

  draw(row) {
    row.node ??= button("button.row", null, () => this.open(row));
    const facts = [row.confidence !== null && percent(row.confidence), timeOf(row) || row.id].filter(Boolean).join(" · ");
    row.node.replaceChildren(prose("span", row.question || "(no text)"), el("span.chips", chips(row), el("small", facts)));
    return row.node;
  }

  // `shown` is set only once the answer is on screen, so that no key acts on one that was not seen.
  async open(row) {
    const opening = ++this.openings;
    this.current?.node.removeAttribute("aria-current");
    Object.assign(this, { current: row, shown: null });
    byId("open").ariaBusy = "true";
    let content = el("p.note", "No answer is open.");
    let entry;
    if (row) {
      row.node.ariaCurrent = "true";
      row.node.scrollIntoView({ block: "nearest" });
      try {
        entry = await this.source.entry(row);
        if (opening !== this.openings) return;
        content = drawEntry(row, entry);
        this.shown = row;
      } catch (error) {
        if (opening !== this.openings) return;
        content = el("p.problem", error.message);
      }
      if (isNarrow() && history.state !== "reading") history.pushState("reading", "");
      onpopstate();
    }
    byId("entry").replaceChildren(content);
    byId("entry").scrollTop = 0;
    byId("open").ariaBusy = "false";
    this.say("");
    this.onOpen(this.shown, entry);
  }

  // False at either end of the list.
  async move(step) {
    const from = this.current;
    const wanted = () => this.rows[this.rows.indexOf(from) + step];
    if (step > 0 && !wanted() && !this.listing.isWhole) await this.more();
    if (from !== this.current || !wanted()) return false;
    await this.open(wanted());
    return true;
  }
}

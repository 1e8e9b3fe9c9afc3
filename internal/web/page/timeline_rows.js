// A prompt and an entry. Each has an element that lasts, and is brought up to date in place.

import { badge, button, clock, fill, folding, make, nameOf } from "./dom.js";
import { drawFiles, drawTotals } from "./timeline_files.js";

/** @typedef {{reverse: (wish: import("./reversal.js").Wish) => void, showHistory: (file: FileRow) => void}} Handlers */

/** @param {string} text @returns {string} */
const quoted = (text) => `“${text.length > 70 ? `${text.slice(0, 70)}…` : text}”`;

/** @param {string} id @param {string} what @returns {import("./reversal.js").Wish} */
const rewindTo = (id, what) => ({
  action: "/rewind",
  request: { id },
  question: `Make the project what it was just before ${what}?`,
  yes: "Rewind",
});

/** What is open stays as it is being read, and a button offers what has come since. */
class Changes {
  #subject = "";
  #list = make("div");
  #newer = button("More has changed. Show it", () => this.#draw(), "more");
  #handlers;

  /** @param {import("./timeline_files.js").FileHandlers} handlers @param {...Node} lead */
  constructor(handlers, ...lead) {
    this.#handlers = handlers;
    this.details = folding([], () => {
      this.#draw();
      return make("div", "", ...lead, this.#list, this.#newer);
    });
  }

  /** @returns {void} */
  #draw() {
    fill(this.#list, [drawFiles(this.#subject, this.#handlers)]);
    this.#newer.hidden = true;
  }

  /** @param {string} subject @param {import("./dom.js").Child[]} summary @returns {void} */
  update(subject, summary) {
    const [head, body] = this.details.children;
    if (head) fill(head, summary);
    if (subject === this.#subject) return;
    this.#subject = subject;
    if (this.details.open) this.#newer.hidden = false;
    else body?.remove();
  }
}

/** @param {string} label @param {string} className @param {string} text @returns {HTMLElement} */
const drawFlag = (label, className, text) => make("span", "flag", badge(label, className), ` ${text}`);

/** @param {EntryRow} entry @returns {HTMLElement | false} */
function drawNames({ files = [], fileCount }) {
  const names = files.map((file) => make("span", "", make("span", `kind ${file.how}`, file.how), " ", nameOf(file.name)));
  const rest = fileCount - files.length;
  return fileCount > 0 && make("span", "names", ...names, rest > 0 && make("span", "", `and ${rest.toLocaleString("en")} more`));
}

export class EntryView {
  element = make("li");
  #undo;
  #changes;

  /** @param {EntryRow} entry @param {Handlers} handlers */
  constructor({ id, title, kind, time }, { reverse, showHistory }) {
    const what = kind === "outside" ? `the changes from outside at ${clock(time)}` : quoted(title);
    /** @param {FileRow} file @returns {void} */
    const restore = ({ name, path, isOutside }) => {
      const question = `Make ${name} what it was just before ${what}?`;
      reverse({ action: isOutside ? "/undo" : "/rewind", request: { id, path }, question, yes: "Restore" });
    };
    this.#undo = button("Undo only this…", () => reverse({ action: "/undo", request: { id }, question: `Undo ${what}?`, yes: "Undo" }));
    const rewind = button("Rewind to here…", () => reverse(rewindTo(id, what)));
    this.#changes = new Changes({ restore, showHistory }, make("nav", "small", rewind, this.#undo, make("code", "", id)));
    this.element.append(this.#changes.details);
  }

  /** @param {EntryRow} entry @returns {void} */
  update(entry) {
    const { kind, state, git = [], unkept = [], refused = [] } = entry;
    const isAlarming = unkept.length + refused.length > 0;
    this.element.className = `entry ${kind} ${state ?? ""} ${isAlarming ? "alarming" : ""}`;
    this.#undo.hidden = !entry.canUndo;
    this.#changes.update(entry.subject, [
      make("time", "", clock(entry.time)),
      kind !== "command" && badge(kind),
      state && badge(state, "state"),
      make("span", "title", entry.title),
      entry.fileCount > 0 && drawTotals(entry.subject),
      drawNames(entry),
      git.length > 0 && drawFlag("git", "git", git.join(", ")),
      ...unkept.map(({ what, why }) => drawFlag("NOT swapped", "alarm", why || what)),
      ...refused.map(({ what, why }) => drawFlag("refused", "alarm", what === entry.title ? why : `${what}: ${why}`)),
    ]);
  }
}

export class PromptView {
  entries = make("ul", "rows");
  #takeBack;
  #changes;

  /** @param {PromptRow} prompt @param {Handlers} handlers */
  constructor({ id, text }, { reverse, showHistory }) {
    const what = text ? `the prompt ${quoted(text)}` : "this prompt";
    /** @param {FileRow} file @returns {void} */
    const restore = ({ name, path, isOutside }) => {
      const question = `Make ${name} what it was just before ${what}?`;
      reverse({ action: "/rewind", request: { id, path, isPromptOnly: isOutside }, question, yes: "Restore" });
    };
    this.#takeBack = button("Take back this prompt…", () =>
      reverse({ action: "/rewind", request: { id, isPromptOnly: true }, question: `Take back the work of ${what}?`, yes: "Take back" }),
    );
    const rewind = button("Rewind to here…", () => reverse(rewindTo(id, what)));
    this.#changes = new Changes({ restore, showHistory });
    this.element = make("li", "prompt", this.#changes.details, make("nav", "small", this.#takeBack, rewind), this.entries);
  }

  /** @param {PromptRow} prompt @returns {void} */
  update({ subject, time, text, isRewound, isPartial }) {
    this.element.classList.toggle("rewound", isRewound === true);
    this.#takeBack.hidden = isRewound === true;
    this.#changes.update(subject, [
      make("time", "", clock(time)),
      isRewound && badge("rewound", "state"),
      Object.assign(make("span", "text", text || "A prompt whose text is not stored"), { dir: "auto" }),
      isPartial && make("span", "reason", "not all its entries are shown"),
      drawTotals(subject),
    ]);
  }
}

// The changes as sections and folders. A row outlasts a refresh, so that its diff stays open.

import { badge, byID, fill, folding, longList, make, nameOf, plural, rowsAtOnce } from "./dom.js";
import { canTick, isTicked, newsOf, tick } from "./ghost_choices.js";
import { drawChange, titleOf } from "./ghost_row.js";

/** Its changes are riskiest first. One that is only for a single change has no path. @typedef {{path: string, changes: ChangeRow[]}} Folder */
/** @typedef {{resolve: import("./ghost_row.js").Resolve, onTick: () => void}} Handlers */

/** By the change's id. @type {Map<string, HTMLElement>} */
let rows = new Map();
/** What the user has opened or closed, by the key of a folder or the path of a change. @type {Map<string, boolean>} */
const isOpen = new Map();
/** @type {Map<string, {drawn: number}>} */
const progress = new Map();
/** The changes that each tick box stands for. @type {WeakMap<Element, ChangeRow[]>} */
const changesOfBox = new WeakMap();

/** @param {HTMLInputElement} box @returns {void} */
function updateBox(box) {
  const changes = changesOfBox.get(box) ?? [];
  const count = changes.filter(isTicked).length;
  box.checked = count === changes.length;
  box.indeterminate = count > 0 && count < changes.length;
}

/** @returns {void} */
export function updateBoxes() {
  for (const box of byID("changes").querySelectorAll("input")) updateBox(box);
}

/** @param {string} name @param {ChangeRow[]} changes @param {Handlers} handlers @returns {HTMLInputElement} */
function drawBox(name, changes, { onTick }) {
  const box = Object.assign(make("input"), { type: "checkbox", ariaLabel: `Apply ${name}` });
  changesOfBox.set(box, changes);
  box.addEventListener("change", () => {
    tick(changes, () => box.checked);
    onTick();
  });
  return box;
}

/** @param {string} key @param {HTMLElement} element @returns {HTMLElement} */
function remembering(key, element) {
  // A click is also what the keyboard makes of Enter and Space. A toggle would not tell the user's doing from ours.
  element.querySelector("summary")?.addEventListener("click", () => isOpen.set(key, !element.hasAttribute("open")));
  return element;
}

/** @param {ChangeRow} change @param {Handlers} handlers @param {boolean} startsOpen @returns {HTMLElement} */
function rowOf(change, handlers, startsOpen = false) {
  let row = rows.get(change.id);
  if (!row) {
    const body = remembering(change.path, drawChange(change, isOpen.get(change.path) ?? startsOpen, handlers.resolve));
    row = make("li", "change", canTick(change) && drawBox(titleOf(change), [change], handlers), body);
    Object.assign(row.dataset, { key: change.path });
    rows.set(change.id, row);
  }
  for (const box of row.querySelectorAll("input")) updateBox(box);
  return row;
}

/** Divides the changes below a folder among its entries: the riskiest first, and of equal ones the folders. @param {Folder} folder @returns {Folder[]} */
function entriesOf({ path, changes }) {
  /** @type {Map<string, ChangeRow[]>} */
  const byEntry = new Map();
  for (const change of changes) {
    const end = change.path.indexOf("/", path.length);
    const key = end < 0 ? change.id : change.path.slice(0, end + 1);
    const known = byEntry.get(key);
    if (known) known.push(change);
    else byEntry.set(key, [change]);
  }
  const entries = [...byEntry].map(([key, inside]) => ({ path: inside.length > 1 ? key : "", changes: inside }));
  /** @param {Folder} entry @returns {number} */
  const rankOf = (entry) => 2 * ["high", "medium", "low"].indexOf(entry.changes[0]?.risk ?? "low") + (entry.path ? 0 : 1);
  return entries.sort((a, b) => rankOf(a) - rankOf(b));
}

/** @param {string} section @param {Folder} folder @param {boolean} startsOpen @param {Handlers} handlers @returns {HTMLElement} */
function drawEntries(section, folder, startsOpen, handlers) {
  const key = `/${section}/${folder.path}`;
  if (!progress.has(key)) progress.set(key, { drawn: 0 });
  /** @param {Folder} entry @returns {HTMLElement} */
  const draw = (entry) => {
    const [first] = entry.changes;
    if (first && !entry.path) return rowOf(first, handlers);
    const inside = entriesOf(entry);
    if (inside.length === 1 && inside[0]) return draw(inside[0]); // a folder with only a folder in it
    return drawFolder(section, entry, entry.path, startsOpen, handlers);
  };
  return longList(entriesOf(folder), draw, progress.get(key));
}

/** @param {string} section @param {Folder} folder @param {string} name @param {boolean} startsOpen @param {Handlers} handlers @returns {HTMLElement} */
function drawFolder(section, folder, name, startsOpen, handlers) {
  const key = `/${section}/${folder.path}`;
  const news = folder.changes.filter(newsOf).length;
  const words = [
    folder.path && badge(folder.changes[0]?.risk ?? "low"),
    folder.path ? nameOf(name) : make("span", "name label", name),
    news > 0 && badge(`${news.toLocaleString("en")} new or updated`, "news"),
    make("span", "reason", plural(folder.changes.length, "change")),
  ];
  const details = folding(words, () => drawEntries(section, folder, startsOpen, handlers), isOpen.get(key) ?? startsOpen);
  const box = drawBox(`all in ${name}`, folder.changes, handlers);
  updateBox(box);
  const row = make("li", "folder", box, remembering(key, details));
  Object.assign(row.dataset, { key });
  return row;
}

/** @param {string} heading @param {ChangeRow[]} changes @param {() => HTMLElement} draw @returns {HTMLElement | false} */
const drawSection = (heading, changes, draw) => changes.length > 0 && make("section", "", heading && make("h2", "", heading), draw());

/** Rebuilding the list takes the focus away, so it is put back on the same part of the same row. @param {() => void} redraw @returns {void} */
function keepingFocus(redraw) {
  const focused = document.activeElement;
  const key = focused?.closest("[data-key]")?.getAttribute("data-key");
  redraw();
  if (!key || !(focused instanceof HTMLElement)) return;
  const row = [...byID("changes").querySelectorAll("[data-key]")].find((other) => other.getAttribute("data-key") === key);
  const target = focused.isConnected ? focused : row?.querySelector(focused.matches("input") ? "input" : "summary");
  if (target instanceof HTMLElement) target.focus({ preventScroll: true });
}

/** @param {ChangeRow[]} all @param {ChangeRow[]} matching @param {Handlers} handlers @returns {void} */
export function drawList(all, matching, handlers) {
  const ids = new Set(all.map((change) => change.id));
  rows = new Map([...rows].filter(([id]) => ids.has(id)));
  const conflicts = matching.filter((change) => change.conflict);
  const attempts = matching.filter((change) => change.kind === "attempt");
  const work = matching.filter((change) => canTick(change) && !change.isOutput);
  const output = matching.filter((change) => canTick(change) && change.isOutput);
  const fewConflicts = 5;
  const emptiness = all.length === 0 ? "The view has no changes." : "No change matches the filter.";
  const drawOutput = () => make("ul", "rows", drawFolder("output", { path: "", changes: output }, "Ignored build output", false, handlers));
  keepingFocus(() =>
    fill(byID("changes"), [
      matching.length === 0 && make("p", "note", emptiness),
      drawSection("Conflicts", conflicts, () => longList(conflicts, (change) => rowOf(change, handlers, conflicts.length <= fewConflicts))),
      drawSection("Tried, and not possible in the view", attempts, () => longList(attempts, (change) => rowOf(change, handlers))),
      drawSection("Changes", work, () => drawEntries("work", { path: "", changes: work }, work.length <= rowsAtOnce, handlers)),
      drawSection("", output, drawOutput),
    ]),
  );
}

/** @param {ChangeRow} change @returns {boolean} */
export const isDrawn = (change) => rows.get(change.id)?.checkVisibility() ?? false;

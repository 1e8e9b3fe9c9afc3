// The list of days, sessions, prompts and entries. What is there already is never moved or made again.

import { byID, make, plural } from "./dom.js";
import { EntryView, PromptView } from "./timeline_rows.js";

/** @type {Map<string, EntryView | PromptView>} */
let views = new Map();
/** What each view shows, as JSON. @type {WeakMap<EntryView | PromptView, string>} */
const shown = new WeakMap();
/** The new rows that have not been in sight yet. @type {Set<Element>} */
const unseen = new Set();

/** @param {GroupRow} group @returns {string} */
export const sessionName = ({ agent, session }) => (session ? `${agent} session ${session}` : `${agent}, in no known session`);

/** @param {Element} parent @param {Element[]} children @returns {void} */
function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/** @param {Element} element @returns {boolean} */
function isInSight(element) {
  const { top, bottom, height } = element.getBoundingClientRect();
  return height > 0 && bottom > Math.max(byID("header").getBoundingClientRect().bottom, 0) && top < innerHeight;
}

/** At the top of the page, with nothing open or pointed at, the user is watching for news. @returns {Element | undefined} */
function whatIsBeingRead() {
  const likeliestFirst = ["summary:hover, button:hover", ":focus", "details[open]", ...(scrollY > 0 ? ["summary"] : [])];
  return likeliestFirst.map((selector) => [...byID("entries").querySelectorAll(selector)].find(isInSight)).find(Boolean);
}

/** @param {() => void} change @returns {void} */
export function keepingPlace(change) {
  const anchor = whatIsBeingRead();
  const before = anchor?.getBoundingClientRect().top ?? 0;
  change();
  if (!anchor?.isConnected) return;
  const target = scrollY + anchor.getBoundingClientRect().top - before;
  byID("main").style.minHeight = `${target + innerHeight}px`; // a short page could not scroll that far
  scrollTo(scrollX, target);
}

/** @returns {void} */
function showUnseen() {
  for (const row of unseen) if (!row.isConnected || isInSight(row)) unseen.delete(row);
  Object.assign(byID("news"), { hidden: unseen.size === 0, textContent: `Show ${plural(unseen.size, "new entry", "new entries")}` });
}

/** @returns {void} */
export function goToUnseen() {
  const newest = [...byID("entries").querySelectorAll("summary")].find((row) => unseen.has(row));
  unseen.clear();
  newest?.focus();
  showUnseen();
}

window.addEventListener("scroll", showUnseen, { passive: true });

/** Forgets the rows, for a list that has nothing to do with the last. @returns {void} */
export function clearList() {
  views = new Map();
  byID("main").style.minHeight = "";
}

/** @param {GroupRow[]} groups @param {import("./timeline_rows.js").Handlers} handlers @param {string} newSince @returns {void} */
export function drawGroups(groups, handlers, newSince) {
  const earlier = views;
  views = new Map();
  /**
   * @template {EntryRow | PromptRow} Row
   * @template {{update: (row: Row) => void} & (EntryView | PromptView)} View
   * @param {Row} row @param {new (row: Row, handlers: import("./timeline_rows.js").Handlers) => View} Kind @returns {View}
   */
  const viewOf = (row, Kind) => {
    const known = earlier.get(row.id);
    const view = known instanceof Kind ? known : new Kind(row, handlers);
    if (shown.get(view) !== JSON.stringify(row)) /** @type {{update: (row: Row) => void}} */ (view).update(row);
    shown.set(view, JSON.stringify(row));
    views.set(row.id, view);
    const summary = view.element.querySelector("summary");
    if (!known && newSince && summary && Date.parse(row.time) >= Date.parse(newSince)) unseen.add(summary);
    return view;
  };
  /** @type {Element[]} */
  const items = [];
  let [day, speaker] = ["", ""];
  for (const group of groups) {
    const { prompt, entries = [] } = group;
    const date = new Date(prompt?.time ?? entries[0]?.time ?? "").toLocaleDateString(undefined, { dateStyle: "full" });
    const who = group.agent || group.session ? sessionName(group) : "";
    if (date !== day) items.push(make("li", "day", make("h2", "", date)));
    if (who && (who !== speaker || date !== day)) items.push(make("li", "session", make("h3", "", who)));
    if (date !== day || entries[0]?.kind !== "outside") speaker = who;
    day = date;
    const rows = entries.map((entry) => viewOf(entry, EntryView).element);
    const view = prompt && viewOf(prompt, PromptView);
    if (view) arrange(view.entries, rows);
    items.push(...(view ? [view.element] : rows));
  }
  arrange(byID("entries"), items);
  queueMicrotask(showUnseen); // by then the page has been scrolled back to where it was
}

// What is around both views: the header, its messages, and the arrow keys.

import { byID, fill, make } from "./dom.js";

/** @param {string} text @param {"working" | "failed" | ""} state @returns {void} */
export function say(text, state = "") {
  const status = byID("status");
  if (status.textContent !== text) fill(status, [text]); // a screen reader would say it again
  status.className = state;
}

/** Ends the loading state. @returns {void} */
export function showLoaded() {
  byID("loading").hidden = true;
  byID("main").ariaBusy = "false";
}

/** @param {string[]} texts @param {string} className @returns {HTMLElement[]} */
export const paragraphs = (texts, className) => texts.map((text) => make("p", className, text));

/** Moves from row to row, and from one tick box to the next. @param {KeyboardEvent} event @returns {void} */
function followArrow(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const from = event.target;
  if (!step || !(from instanceof HTMLElement) || !from.matches("summary, [type=checkbox]")) return;
  const scope = from.closest("dialog, main") ?? document.body;
  const alike = [...scope.querySelectorAll(from.matches("summary") ? "summary" : "[type=checkbox]")].filter((row) => row.checkVisibility());
  const next = alike[alike.indexOf(from) + step];
  if (!(next instanceof HTMLElement)) return;
  event.preventDefault();
  next.focus();
}

/** @param {() => void} load @returns {void} */
export function start(load) {
  const header = byID("header");
  // Whatever gets the focus is scrolled clear of the header, however many lines that has.
  new ResizeObserver(() => document.documentElement.style.setProperty("--header", `${header.offsetHeight}px`)).observe(header);
  document.addEventListener("keydown", followArrow);
  // An address that differs only in its token does not load the page again.
  window.addEventListener("hashchange", () => location.reload());
  load();
}

// One change of the review.

import { ask } from "./api.js";
import { drawDiff } from "./diff.js";
import { badge, button, folding, lineCounts, longList, make, nameOf } from "./dom.js";
import { newsOf } from "./ghost_choices.js";

/** @typedef {(change: ChangeRow, way: Way) => void} Resolve */

const wayLabels = { merge: "Merge both", mine: "Keep mine", agents: "Take the agent's" };

/** @param {{path: string, from?: string}} change @returns {string} */
export const titleOf = (change) => (change.from ? `${change.from} → ${change.path}` : change.path);

/** @param {ChangeRow} change @param {Way} [side] @returns {HTMLElement} */
const diffOf = (change, side) => drawDiff((from) => ask("/diff", { id: change.id, side, from }));

/** @param {ChangeRow} change @returns {HTMLElement} */
function drawCommits(change) {
  const paths = longList(change.paths ?? [], ({ path, kind, risk, reason }) =>
    make("li", "", make("div", "row", badge(risk), make("span", "kind", kind), nameOf(path), make("span", "reason", reason))),
  );
  return make("div", "commits", diffOf(change), paths);
}

/** @param {ChangeRow} change @returns {HTMLElement} */
function drawSides(change) {
  /** @param {string} heading @param {Way} side @returns {HTMLElement} */
  const drawSide = (heading, side) => make("section", `side ${side}`, make("h3", "", heading), diffOf(change, side));
  const merged = change.ways?.includes("merge") && drawSide("What a merge would add to yours", "merge");
  return make("div", "sides", drawSide("Yours", "mine"), drawSide("The agent's", "agents"), merged);
}

/** @param {ChangeRow} change @param {Resolve} resolve @returns {HTMLElement} */
function drawBody(change, resolve) {
  const isCommits = change.kind === "commits";
  if (!change.conflict) return isCommits ? drawCommits(change) : diffOf(change);
  const ways = change.ways ?? [];
  let advice = ways.includes("merge") ? "The edits do not overlap." : "The two cannot be merged.";
  if (!ways.includes("mine")) advice = "To keep yours, leave this as it is.";
  const buttons = ways.map((way) => button(wayLabels[way], () => resolve(change, way), "acts"));
  return make(
    "div",
    "",
    make("p", "", `${change.conflict} ${advice}`),
    make("nav", "", ...buttons),
    isCommits ? drawCommits(change) : drawSides(change),
  );
}

/** @param {ChangeRow} change @param {boolean} isOpen @param {Resolve} resolve @returns {HTMLElement} */
export function drawChange(change, isOpen, resolve) {
  const news = newsOf(change);
  const saysOnlyLines = /^[\d,]+ changed lines?$/.test(change.reason) && change.risk === "low";
  const words = [
    badge(change.risk),
    make("span", "kind", change.kind),
    nameOf(titleOf(change)),
    news && badge(news, "news"),
    change.conflict && badge("conflict", "high"),
    !saysOnlyLines && make("span", "reason", change.reason),
    lineCounts(change),
  ];
  if (change.kind === "attempt") return make("div", "row", ...words);
  return folding(words, () => drawBody(change, resolve), isOpen);
}

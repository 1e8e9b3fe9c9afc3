// What the user has ticked. A change's id differs once the change does, so a tick never passes on to something unseen.

import { rowsAtOnce } from "./dom.js";

// The tab's storage carries the choices over a reload.
const storageKey = `choices ${location.hash}`;

/** @type {{ticked: string[], first: [string, string][]} | null} */
const stored = JSON.parse(sessionStorage.getItem(storageKey) ?? "null");
const ticked = new Set(stored?.ticked);
/** The path of each id of the first load. @type {Map<string, string> | undefined} */
let first = stored ? new Map(stored.first) : undefined;
let firstPaths = new Set(first?.values());

/** @param {ChangeRow} change @returns {boolean} */
export const canTick = (change) => change.kind !== "attempt" && !change.conflict;

/** @param {ChangeRow} change @returns {boolean} */
export const isTicked = (change) => ticked.has(change.id) && canTick(change);

/** @param {ChangeRow[]} changes @param {(change: ChangeRow) => boolean} isWanted @returns {void} */
export function tick(changes, isWanted) {
  for (const change of changes) {
    if (canTick(change) && isWanted(change)) ticked.add(change.id);
    else ticked.delete(change.id);
  }
  try {
    sessionStorage.setItem(storageKey, JSON.stringify({ ticked: [...ticked], first: [...(first ?? [])] }));
  } catch {
    sessionStorage.setItem(storageKey, JSON.stringify({ ticked: [], first: [] })); // too many: after a reload, nothing is ticked
  }
}

/** Only the first load ticks anything, and only if all its rows are drawn. @param {ChangeRow[]} changes @returns {void} */
export function noteLoad(changes) {
  if (first) return;
  first = new Map(changes.map((change) => [change.id, change.path]));
  firstPaths = new Set(first.values());
  const work = changes.filter((change) => !change.isOutput);
  const conflicts = new Set(changes.filter((change) => change.conflict).map((change) => change.path));
  /** @param {ChangeRow} change @returns {boolean} */
  const commitsAConflict = ({ paths = [] }) => paths.some(({ path }) => conflicts.has(path));
  tick(work, (change) => work.length <= rowsAtOnce && change.risk !== "high" && !commitsAConflict(change));
}

/** @param {ChangeRow} change @returns {"new" | "updated" | undefined} */
export function newsOf(change) {
  if (first?.has(change.id)) return undefined;
  return firstPaths.has(change.path) ? "updated" : "new";
}

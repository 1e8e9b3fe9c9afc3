// Undos and rewinds: each is shown first, done only as it was shown, and then offered for undoing.

import { ask, messageOf } from "./api.js";
import { choose, closeDialog, isDialogOpen } from "./dialog.js";
import { drawDiff } from "./diff.js";
import { badge, button, byID, fill, folding, longList, make, nameOf, plural } from "./dom.js";
import { paragraphs } from "./shell.js";

/** @typedef {{action: "/undo" | "/rewind", request: Reversal, question: string, yes: string}} Wish */

const wayLabels = { skip: "Skip these, and do the rest…", force: "Replace these too…" };
const wayRemarks = {
  skip: "These conflicts are left as they are:",
  force: "What is there now is replaced, and kept in the receipt, so the undo brings it back.",
};

/** @param {FileRow} file @param {string | undefined} subject @returns {HTMLElement} */
function drawFile(file, subject) {
  const words = [make("span", "kind", file.how), nameOf(file.name), file.remark && make("span", "reason", file.remark)];
  if (!subject) return make("li", "", make("div", "row", ...words));
  return make(
    "li",
    "",
    folding(words, () => drawDiff((from) => ask("/diff", { subject, path: file.path, from }))),
  );
}

/** @param {RemarkRow} conflict @returns {HTMLElement} */
const drawConflict = ({ what, why }) =>
  make("li", "", make("div", "row", badge("conflict", "high"), nameOf(what), make("span", "reason", why)));

/** @param {Preview} preview @param {WayPast | undefined} way @returns {import("./dom.js").Child[]} */
function drawPreview({ files = [], git = [], conflicts = [], warnings = [], remarks = [], subject }, way) {
  const isEmpty = files.length + git.length + conflicts.length === 0;
  const lead = way
    ? wayRemarks[way]
    : conflicts.length > 0 && `${plural(conflicts.length, "conflict stands", "conflicts stand")} in the way:`;
  return [
    isEmpty && make("p", "", "There is nothing to take back: all is as it was."),
    ...paragraphs(warnings, "warning"),
    lead && make("p", "", lead),
    longList(conflicts, drawConflict),
    files.length > 0 && make("p", "", `${plural(files.length, "file")} will change:`),
    longList(files, (file) => drawFile(file, subject)),
    git.length > 0 && make("p", "", badge("git"), ` These go back too: ${git.join(", ")}`),
    ...paragraphs(remarks, "note"),
  ];
}

/** @param {Preview} preview @param {Wish} wish @returns {import("./dialog.js").Answer<WayPast | "go">[]} */
function answersTo({ files = [], git = [], conflicts = [], ways = [] }, { request, yes }) {
  const others = ways.filter((way) => way !== request.way).map((way) => ({ label: wayLabels[way], value: way }));
  const isStopped = conflicts.length > 0 && request.way !== "skip";
  if (isStopped || files.length + git.length === 0) return others;
  return [...others, { label: yes, value: "go", className: "primary" }];
}

/** @param {Outcome} outcome @returns {Wish} */
function undoOf({ receipt = "", isUndo }) {
  const yes = isUndo ? "Redo" : "Undo";
  return { action: "/undo", request: { id: receipt }, question: `${yes} this?`, yes };
}

/** @param {Outcome} outcome @returns {import("./dom.js").Child[]} */
const drawUndoCommand = ({ command }) => [command && make("code", "", command)];

/**
 * Takes one step in the dialog, and returns the next wish, if there is one.
 * @param {Wish} wish @param {() => Promise<void>} refresh @returns {Promise<Wish | undefined>}
 */
async function step(wish, refresh) {
  const { action, request, question } = wish;
  choose(question, [make("p", "note", "Working out what would change…")], []);
  const preview = await ask(`${action}/preview`, request);
  if (!isDialogOpen()) return undefined;
  const answer = await choose(question, drawPreview(preview, request.way), answersTo(preview, wish));
  if (answer !== "go") return answer && { ...wish, request: { ...request, way: answer } };
  choose(question, [make("p", "note", "Working…")], [], "Close");
  const outcome = await ask(action, { ...request, fingerprint: preview.fingerprint });
  await refresh();
  const undo = undoOf(outcome);
  const body = [...paragraphs(outcome.warnings ?? [], "warning"), make("p", "", ...drawUndoCommand(outcome))];
  return choose(outcome.message, body, outcome.receipt ? [{ label: `${undo.yes}…`, value: undo }] : [], "Close");
}

/** @param {Wish} first @param {() => Promise<void>} refresh @returns {Promise<void>} */
export async function reverse(first, refresh) {
  /** @type {Wish | undefined} */
  let wish = first;
  while (wish) {
    /** @type {Wish} */
    const tried = wish;
    wish = await step(tried, refresh).catch((error) =>
      choose(tried.question, [make("p", "warning", messageOf(error))], [{ label: "Look again", value: tried }], "Close"),
    );
  }
  closeDialog();
}

let drawnOutcomes = "";

/** Lists what has been done from the page, each with its undo. @param {Outcome[]} done @param {() => Promise<void>} refresh @returns {void} */
export function showOutcomes(done, refresh) {
  if (drawnOutcomes === JSON.stringify(done)) return;
  drawnOutcomes = JSON.stringify(done);
  const [newest, ...earlier] = done.map((outcome) => {
    const undo = undoOf(outcome);
    const undoButton = outcome.receipt && button(`${undo.yes}…`, () => reverse(undo, refresh), "acts");
    return make("div", "outcome", make("span", "", outcome.message), ...drawUndoCommand(outcome), undoButton);
  });
  fill(byID("outcome"), [newest]);
  fill(byID("earlier"), [
    earlier.length > 0 && folding([`Done earlier from this page (${earlier.length})`], () => make("div", "", ...earlier)),
  ]);
}

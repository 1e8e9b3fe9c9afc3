// The ghost review.

import { ask, messageOf } from "./api.js";
import { confirmed } from "./dialog.js";
import { byID, enable, longList, make, nameOf, onPress, plural } from "./dom.js";
import { canTick, isTicked, newsOf, noteLoad, tick } from "./ghost_choices.js";
import { drawList, isDrawn, updateBoxes } from "./ghost_list.js";
import { titleOf } from "./ghost_row.js";
import { beginTest, followTest, showTest } from "./ghost_verify.js";
import { showOutcomes } from "./reversal.js";
import { say, showLoaded, start } from "./shell.js";

const filter = /** @type {HTMLInputElement} */ (byID("filter"));

/** @type {ChangeRow[]} */
let changes = [];
let isBusy = false;
let isTesting = false;

/** @returns {ChangeRow[]} */
function matching() {
  const text = filter.value.normalize().toLowerCase();
  return text ? changes.filter((change) => titleOf(change).normalize().toLowerCase().includes(text)) : changes;
}

const pending = () => changes.filter((change) => change.kind !== "attempt");

/** @returns {void} */
function updateButtons() {
  const count = changes.filter(isTicked).length;
  byID("apply").textContent = `Apply selected (${count.toLocaleString("en")})`;
  byID("verify").textContent = isTesting ? "Cancel the test" : "Verify";
  for (const element of document.querySelectorAll(".acts")) enable(element, !isBusy);
  enable(byID("verify"), !isBusy || isTesting);
  enable(byID("apply"), !isBusy && count > 0);
  enable(byID("discard"), !isBusy && changes.length > 0);
  document.body.classList.toggle("busy", isBusy);
}

/** @returns {void} */
function onTick() {
  updateBoxes();
  updateButtons();
}

/** @returns {void} */
function draw() {
  drawList(changes, matching(), { onTick, resolve: (change, way) => perform("Settling…", () => act("/resolve", [change], { way })) });
  updateButtons();
}

/** @returns {Promise<ChangesAnswer>} */
async function load() {
  const answer = await ask("/changes", { isFirst: !byID("loading").hidden });
  changes = answer.changes ?? [];
  noteLoad(changes);
  const news = pending().filter(newsOf).length;
  const arrivals = news > 0 ? `, ${news.toLocaleString("en")} new or updated since you opened this` : "";
  byID("project").textContent = `${answer.project}, ${plural(pending().length, "change")}${arrivals}`;
  showOutcomes(answer.done ?? [], refresh);
  showTest(answer.test);
  draw();
  return answer;
}

/** @param {string} text @returns {void} */
function showAdvice(text) {
  Object.assign(byID("advice"), { textContent: text, hidden: !text });
}

/** @returns {Promise<void>} */
async function refresh() {
  const { hasAdvisor, test } = await load().finally(showLoaded);
  if (hasAdvisor) {
    ask("/advice", {}).then(
      (lines) => showAdvice((lines ?? []).join("\n")),
      (error) => showAdvice(messageOf(error)),
    );
  }
  if (test?.isRunning) await awaitTest();
}

/** @returns {Promise<void>} */
async function awaitTest() {
  isTesting = true;
  say("Running the test…", "working");
  updateButtons();
  try {
    await followTest();
  } finally {
    isTesting = false;
  }
  await load();
}

/** @param {"/apply" | "/discard" | "/resolve"} action @param {ChangeRow[]} chosen @param {Omit<Choice, "ids">} more @returns {Promise<void>} */
async function act(action, chosen, more) {
  try {
    await ask(action, { ids: chosen.map((change) => change.id), ...more });
    if (action === "/apply") tick(chosen, () => false);
  } finally {
    await refresh();
  }
}

/** @typedef {Pick<ChangeRow, "path" | "from" | "kind" | "reason">} Named */

/** @param {string} heading @param {Named[]} listed @returns {HTMLElement | false} */
function drawNames(heading, listed) {
  /** @param {Named} change @returns {HTMLElement} */
  const drawName = (change) =>
    make("li", "", make("div", "row", make("span", "kind", change.kind), nameOf(titleOf(change)), make("span", "reason", change.reason)));
  return listed.length > 0 && make("section", "", make("h3", "", heading), longList(listed, drawName));
}

/** @returns {Promise<void>} */
async function apply() {
  const chosen = changes.filter(isTicked);
  const risky = chosen.filter((change) => change.risk === "high");
  const unseen = chosen.filter((change) => change.risk !== "high" && !isDrawn(change));
  const names = new Set(chosen.flatMap((change) => [change.path, change.from]));
  const onlyCommitted = chosen.flatMap((change) => change.paths ?? []).filter(({ path }) => !names.has(path));
  const body = [
    drawNames(`${plural(risky.length, "is", "are")} of high risk`, risky),
    drawNames(`${plural(unseen.length, "is", "are")} folded away, filtered out or further down`, unseen),
    drawNames("The commits also hold these, which are not selected as files", onlyCommitted),
  ];
  const needsConsent = body.some(Boolean);
  if (needsConsent && !(await confirmed(`Apply ${plural(chosen.length, "change")}?`, body, "Apply"))) return;
  await act("/apply", chosen, { isConfirmed: needsConsent });
}

/** @returns {Promise<void>} */
async function discard() {
  const all = pending();
  const body = [make("p", "", "That is all of them, ticked or not. The real project stays as it is, and this can be undone.")];
  if (await confirmed(`Discard ${plural(all.length, "change")}?`, body, "Discard")) await act("/discard", all, { isConfirmed: true });
}

/** Does one thing at a time. @param {string} doing @param {() => Promise<void>} action @returns {Promise<void>} */
async function perform(doing, action) {
  if (isBusy) return;
  isBusy = true;
  say(doing, "working");
  updateButtons();
  try {
    await action();
    say("");
  } catch (error) {
    say(messageOf(error), "failed");
  }
  isBusy = false;
  updateButtons();
}

/** Build output is only ever ticked by its own box. @param {(change: ChangeRow) => boolean} isWanted @returns {void} */
function select(isWanted) {
  tick(matching(), (change) => canTick(change) && !change.isOutput && isWanted(change));
  onTick();
}

/** @returns {void} */
function verifyOrCancel() {
  if (isTesting) {
    ask("/cancel", {}).catch((error) => say(messageOf(error), "failed"));
    return;
  }
  perform("Starting the test…", async () => {
    if (!(await beginTest())) return;
    await awaitTest();
    byID("test").scrollIntoView({ block: "nearest" });
  });
}

onPress(byID("all"), () => select(() => true));
onPress(byID("none"), () => select(() => false));
onPress(byID("low"), () => select((change) => change.risk === "low"));
onPress(byID("refresh"), () => perform("Looking at the view…", refresh));
onPress(byID("verify"), verifyOrCancel);
onPress(byID("apply"), () => perform("Applying…", apply));
onPress(byID("discard"), () => perform("Discarding…", discard));
filter.addEventListener("input", draw);
start(() => perform("", refresh));

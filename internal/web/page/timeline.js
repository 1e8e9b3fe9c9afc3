// The timeline.

import { ask, messageOf } from "./api.js";
import { isDialogOpen } from "./dialog.js";
import { button, byID, fill, make, nameOf, onPress } from "./dom.js";
import { reverse, showOutcomes } from "./reversal.js";
import { paragraphs, say, showLoaded, start } from "./shell.js";
import { clearList, drawGroups, goToUnseen, keepingPlace, sessionName } from "./timeline_list.js";
import { showStore } from "./timeline_store.js";

const search = /** @type {HTMLInputElement} */ (byID("search"));
const sessions = /** @type {HTMLSelectElement} */ (byID("session"));

const firstScreen = 40;
/** @type {EntriesRequest} */
let query = { most: firstScreen, session: "", search: "" };
/** The time of the oldest row that is shown for the query, or "". */
let oldest = "";
/** Counts the loads, so that the answer to an earlier one is not drawn over a later one. */
let loads = 0;
/** A receipt may be finished just after the stamp has changed, so a stamp is trusted once two answers have had it, and not for long. */
let last = { stamp: "", isTrusted: false, at: 0 };

/** @param {EntriesAnswer} answer @returns {string} */
function oldestIn({ groups = [] }) {
  const times = groups.flatMap(({ prompt, entries = [] }) => entries[0]?.time ?? prompt?.time ?? []);
  return times.reduce((a, b) => (Date.parse(b) < Date.parse(a) ? b : a), times[0] ?? "");
}

/** @param {GroupRow[]} groups @returns {void} */
function offerSessions(groups) {
  for (const group of groups) {
    const isOffered = [...sessions.options].some((option) => option.value === group.session);
    if (!isOffered) sessions.add(new Option(sessionName(group), group.session));
  }
}

/** @param {EntriesAnswer} answer @returns {void} */
function draw(answer) {
  const { project = "", groups = [], remarks = [], done = [] } = answer;
  const isNarrowed = query.search || query.path || query.session;
  const emptiness = isNarrowed ? "Nothing matches." : "Nothing has been recorded here yet. What an agent does will appear as it happens.";
  keepingPlace(() => {
    byID("project").textContent = project;
    showOutcomes(done, load);
    drawGroups(groups, { reverse: (wish) => reverse(wish, load), showHistory }, oldest);
    fill(byID("remarks"), paragraphs(groups.length === 0 ? [emptiness, ...remarks] : remarks, "note"));
    byID("older").hidden = !answer.hasMore;
    offerSessions(groups);
  });
  oldest = oldestIn(answer);
}

/** @param {string} [stamp] @returns {Promise<void>} */
async function load(stamp) {
  const mine = ++loads;
  try {
    let answer = await ask("/entries", { ...query, stamp });
    // New entries must not push out the old ones that are being read.
    while (mine === loads && answer.hasMore && Date.parse(oldestIn(answer)) > Date.parse(oldest)) {
      query.most = Math.ceil(query.most * 1.5);
      answer = await ask("/entries", query);
    }
    if (mine !== loads) return;
    if (answer.stamp !== stamp) {
      last = { stamp: answer.stamp, isTrusted: answer.stamp === last.stamp, at: Date.now() };
      draw(answer);
    }
    say("");
  } catch (error) {
    say(messageOf(error), "failed");
  }
  showLoaded();
}

/** @param {Partial<EntriesRequest>} change @returns {Promise<void>} */
async function narrow(change) {
  query = { ...query, ...change, most: firstScreen };
  [oldest, last] = ["", { stamp: "", isTrusted: false, at: 0 }];
  showTab("timeline");
  clearList();
  say("Searching…", "working");
  await load();
  scrollTo(0, 0);
}

/** @param {FileRow | undefined} file @returns {void} */
function showHistory(file) {
  const back = button("Show all files", () => showHistory(undefined));
  fill(byID("history"), file ? [make("h2", "", "The history of ", nameOf(file.name)), back] : []);
  search.value = "";
  (file ? back : search).focus();
  narrow({ path: file?.path, search: "" });
}

/** @param {"timeline" | "store"} chosen @returns {void} */
function showTab(chosen) {
  for (const tab of ["timeline", "store"]) {
    byID(tab).hidden = tab !== chosen;
    byID(`show-${tab}`).ariaPressed = String(tab === chosen);
  }
  if (chosen === "store") showStore();
}

/** Looks again every other second, or so much more rarely that looking takes a tenth of the time. @returns {Promise<void>} */
async function watch() {
  const began = Date.now();
  const isWatched = !document.hidden && !isDialogOpen() && byID("status").className !== "working";
  if (isWatched || loads === 0) await load(last.isTrusted && began - last.at < 30_000 ? last.stamp : undefined);
  setTimeout(watch, Math.max(2000, 10 * (Date.now() - began)));
}

let typing = 0;
search.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => narrow({ search: search.value.trim() }), 300);
});
sessions.addEventListener("change", () => narrow({ session: sessions.value }));
onPress(byID("older"), () => {
  query.most = Math.min(query.most * 4, query.most + 500);
  say("Reading older entries…", "working");
  load();
});
onPress(byID("news"), goToUnseen);
onPress(byID("show-timeline"), () => showTab("timeline"));
onPress(byID("show-store"), () => showTab("store"));
start(watch);

// The test that runs in the view.

import { ask } from "./api.js";
import { confirmed } from "./dialog.js";
import { badge, byID, clock, fill, make } from "./dom.js";

/** @param {TestAnswer} test @returns {import("./dom.js").Child[]} */
function headingOf({ isRunning, isStale, hasPassed, summary, ended = "" }) {
  if (isRunning) return [badge("running", "news"), " The test is running."];
  const verdict = ` The test ${summary} at ${clock(ended)}.`;
  if (isStale) return [badge("stale", "medium"), `${verdict} The view has changed since it began.`];
  return [hasPassed ? badge("passed", "low") : badge("not passed", "high"), verdict];
}

/** Shows the end of the log, unless the user has scrolled back in it. @param {TestAnswer | null | undefined} test @returns {void} */
export function showTest(test) {
  byID("test").hidden = !test;
  if (!test) return;
  const log = byID("log");
  const text = (test.log ?? []).join("\n");
  const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 8;
  const heading = make("span", "", ...headingOf(test));
  if (heading.textContent !== byID("verdict").textContent) fill(byID("verdict"), [heading]);
  if (log.textContent === text) return;
  log.textContent = text;
  if (isAtEnd) log.scrollTop = log.scrollHeight;
}

/** Reports false if the user does not approve the command. @returns {Promise<boolean>} */
export async function beginTest() {
  let { toApprove } = await ask("/verify", {});
  while (toApprove) {
    const { text, source } = toApprove;
    const question = `The project's ${source} suggests this command. Run it in the view?`;
    if (!(await confirmed(question, [make("pre", "log", text)], "Approve and run"))) return false;
    ({ toApprove } = await ask("/verify", { approved: text }));
  }
  byID("log").textContent = "";
  return true;
}

/** Returns when the test has ended. @returns {Promise<void>} */
export async function followTest() {
  for (let pause = 50; ; pause = Math.min(2 * pause, 500)) {
    const test = await ask("/test", {});
    if (!test?.isRunning) return;
    showTest(test);
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

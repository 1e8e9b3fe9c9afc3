import { button, fill, make } from "./dom.js";

/** @template Value @typedef {{label: string, value: Value, className?: string}} Answer */

const dialog = make("dialog");
dialog.setAttribute("aria-labelledby", "question");
document.body.append(dialog);

/** @returns {boolean} */
export const isDialogOpen = () => dialog.open;

/** @returns {void} */
export const closeDialog = () => dialog.close();

/**
 * Shows a question, in the place of any other, and leaves it open. The focus is on the answer that does nothing.
 * @template Value
 * @param {string} question @param {import("./dom.js").Child[]} body @param {Answer<Value>[]} answers @param {string} refusal
 * @returns {Promise<Value | undefined>}
 */
export function choose(question, body, answers, refusal = "Cancel") {
  return new Promise((resolve) => {
    const title = Object.assign(make("h2", "", question), { id: "question" });
    const refuse = Object.assign(button(refusal, closeDialog), { autofocus: true });
    const buttons = answers.map(({ label, value, className }) => button(label, () => resolve(value), className));
    fill(dialog, [title, make("div", "body", ...body), make("nav", "", refuse, ...buttons)]);
    dialog.onclose = () => {
      if (!dialog.open) resolve(undefined); // the event may be that of the question before
    };
    if (!dialog.open) dialog.showModal();
    refuse.focus();
  });
}

/** @param {string} question @param {import("./dom.js").Child[]} body @param {string} yes @returns {Promise<boolean>} */
export async function confirmed(question, body, yes) {
  const answer = await choose(question, body, [{ label: yes, value: true, className: "danger" }]);
  closeDialog();
  return answer === true;
}

// What the store holds.

import { ask, messageOf } from "./api.js";
import { byID, fill, make } from "./dom.js";
import { paragraphs } from "./shell.js";

/** @param {StoreAnswer} answer @returns {HTMLElement} */
function drawTable({ kinds, projects }) {
  const columns = [...kinds, "total"];
  const head = make("tr", "", ...["project", ...columns].map((column) => make("th", "", column)));
  const rows = projects.map(({ name, sizes, total }) => {
    const cells = [...sizes, total].map((size, n) => {
      const cell = make("td", "", size);
      cell.setAttribute("data-kind", columns[n] ?? ""); // a narrow page has no room for the head
      return cell;
    });
    return make("tr", "", Object.assign(make("th", "name", name), { scope: "row" }), ...cells);
  });
  return make("table", "", make("thead", "", head), make("tbody", "", ...rows));
}

/** @returns {Promise<void>} */
export async function showStore() {
  const store = byID("store");
  fill(store, [make("p", "note", "Measuring the store…")]);
  try {
    const answer = await ask("/store", {});
    fill(store, [make("h2", "", "What the store holds"), drawTable(answer), ...paragraphs(answer.remarks, "note")]);
  } catch (error) {
    fill(store, [make("p", "warning", messageOf(error))]);
  }
}

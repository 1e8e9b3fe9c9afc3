import { messageOf } from "./api.js";
import { button, enable, make } from "./dom.js";

const signs = { added: "+", removed: "-", same: " ", remark: "" };

/** @param {DiffRow} row @returns {HTMLElement} */
function drawRow(row) {
  const parts = row.parts.map((part) => (part.changed ? make("mark", "", part.text) : part.text));
  const line = make("div", `line ${row.kind}`, make("span", "", signs[row.kind], ...parts));
  Object.assign(line.dataset, { old: row.old ?? "", new: row.new ?? "" });
  return line;
}

/** @param {string} caption @param {string | undefined} url @returns {HTMLElement | undefined} */
function drawImage(caption, url) {
  if (!url) return undefined;
  return make("figure", "", make("figcaption", "", caption), Object.assign(make("img"), { src: url, alt: caption }));
}

/**
 * Fills an element with pages from the server, the first at once and each other on request.
 * @param {HTMLElement} element @param {string} things
 * @param {(from: number) => Promise<{nodes: Node[], count: number, rest: number}>} getPage
 * @returns {HTMLElement}
 */
export function paged(element, things, getPage) {
  const message = make("p", "note", "Loading…");
  let from = 0;
  const load = async () => {
    enable(more, false);
    try {
      const page = await getPage(from);
      from += page.count;
      element.append(...page.nodes);
      more.textContent = `Show more (${page.rest.toLocaleString("en")} ${things} not shown)`;
      more.hidden = page.rest === 0;
      message.hidden = true;
    } catch (error) {
      Object.assign(message, { textContent: messageOf(error), className: "warning", hidden: false });
      Object.assign(more, { textContent: "Try again", hidden: false });
    }
    enable(more, true);
  };
  const more = Object.assign(button("", load, "more"), { hidden: true });
  load();
  return make("div", "", element, message, more);
}

/** @param {(from: number) => Promise<DiffPage>} getPage @returns {HTMLElement} */
export function drawDiff(getPage) {
  return paged(make("div", "diff"), "lines", async (from) => {
    const { rows, rest, before, after, remark } = await getPage(from);
    /** @type {Node[]} */
    const lead = [];
    if (remark) lead.push(make("p", "note", remark));
    if (before || after) lead.push(make("div", "images", drawImage("Before", before), drawImage("After", after)));
    if (rows.length + lead.length === 0) lead.push(make("p", "note", "There are no lines to show."));
    return { nodes: [...(from === 0 ? lead : []), ...rows.map(drawRow)], count: rows.length, rest };
  });
}

// The files of an entry or a prompt, and their counts of lines.

import { ask } from "./api.js";
import { drawDiff, paged } from "./diff.js";
import { button, fill, folding, lineCounts, make, nameOf, plural } from "./dom.js";

/** @typedef {{restore: (file: FileRow) => void, showHistory: (file: FileRow) => void}} FileHandlers */

/** @param {string} subject @param {FileRow} file @param {boolean} isOpen @param {FileHandlers} handlers @returns {HTMLElement} */
function drawFile(subject, file, isOpen, { restore, showHistory }) {
  const words = [
    make("span", `kind ${file.how}`, file.how),
    nameOf(file.name),
    file.isBinary && make("span", "reason", "binary"),
    lineCounts(file),
  ];
  const drawBody = () => {
    const buttons = [button("Restore this file…", () => restore(file)), button("Its history", () => showHistory(file))];
    const diff = drawDiff((from) => ask("/diff", { subject, path: file.path, from }));
    return make("div", "", diff, make("nav", "small", ...buttons));
  };
  return make("li", "file", folding(words, drawBody, isOpen));
}

/** The first few start open, unless they are long. @param {string} subject @param {FileHandlers} handlers @returns {HTMLElement} */
export function drawFiles(subject, handlers) {
  const [mostOpen, mostLines] = [10, 300];
  return paged(make("ul", "rows"), "files", async (from) => {
    const { files = [], rest } = await ask("/files", { subject, from });
    const nodes = files.map((file, n) => {
      const isShort = (file.added ?? 0) + (file.removed ?? 0) <= mostLines;
      return drawFile(subject, file, from + n < mostOpen && isShort, handlers);
    });
    return { nodes, count: files.length, rest };
  });
}

/** Counting means reading both versions of each file, so it is done only for the rows that come into sight. */
const sight = new IntersectionObserver(
  async (sightings) => {
    const elements = sightings.filter((sighting) => sighting.isIntersecting).map((sighting) => sighting.target);
    for (const element of elements) sight.unobserve(element);
    if (elements.length === 0) return;
    const subjectOf = (/** @type {Element} */ element) => element.getAttribute("data-subject") ?? "";
    const all = await ask("/counts", elements.map(subjectOf)).catch(() => undefined); // the diff says what is wrong
    for (const element of elements) {
      const counts = all?.[subjectOf(element)];
      const files = counts?.files && plural(counts.files, "file");
      fill(element, counts ? [files ? `${files} ` : "", counts.isPartial && "over ", lineCounts(counts)] : ["not counted"]);
    }
  },
  { rootMargin: "300px" },
);

/** @param {string} subject @returns {HTMLElement} */
export function drawTotals(subject) {
  const element = make("span", "totals");
  element.setAttribute("data-subject", subject);
  sight.observe(element);
  return element;
}

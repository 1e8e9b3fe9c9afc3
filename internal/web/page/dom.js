// Names, prompts and content come from whatever an agent has run, so they only ever become text nodes.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {...Child} children @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  fill(element, children);
  return element;
}

/** @param {Element} element @param {Child[]} children @returns {void} */
export function fill(element, children) {
  element.replaceChildren();
  for (const child of children) if (child) element.append(child);
}

/** @param {string} id @returns {HTMLElement} */
export const byID = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * The second half of a double click does nothing: by then something else may be under the pointer.
 * @param {HTMLElement} element @param {() => void} act @returns {void}
 */
export function onPress(element, act) {
  element.addEventListener("click", (event) => {
    if (event.detail <= 1 && element.ariaDisabled !== "true") act();
  });
}

/** @param {string} label @param {() => void} act @param {string} className @returns {HTMLButtonElement} */
export function button(label, act, className = "") {
  const element = make("button", className, label);
  onPress(element, act);
  return element;
}

/** Unlike the disabled attribute, this leaves the keyboard's focus where it is. @param {Element} element @param {boolean} isUsable @returns {void} */
export function enable(element, isUsable) {
  element.ariaDisabled = String(!isUsable);
}

/** @param {string} text @param {string} className @returns {HTMLElement} */
export const badge = (text, className = text) => make("span", `badge ${className}`, text);

/** Shows a path, with a dot on each space that could be overlooked. @param {string} name @returns {HTMLElement} */
export function nameOf(name) {
  const pieces = name.split(/(\s{2,}|^\s|\s$|\s(?=\/)|(?<=\/)\s)/);
  return make("span", "name", ...pieces.map((piece, n) => (n % 2 === 1 ? make("span", "spaces", piece) : piece)));
}

/** @param {number} count @param {string} noun @param {string} nouns @returns {string} */
export const plural = (count, noun, nouns = `${noun}s`) => `${count.toLocaleString("en")} ${count === 1 ? noun : nouns}`;

/** @param {{added?: number, removed?: number}} lines @returns {HTMLElement} */
export function lineCounts({ added = 0, removed = 0 }) {
  const hasAny = added + removed > 0;
  return make("span", "counts", hasAny && make("span", "plus", `+${added}`), hasAny && " ", hasAny && make("span", "minus", `−${removed}`));
}

/** @param {string} time @returns {string} */
export const clock = (time) => new Date(time).toTimeString().slice(0, 8);

/**
 * Makes something that folds, and whose body is only built once it is opened.
 * @param {Child[]} summary @param {() => Node} body @param {boolean} isOpen @returns {HTMLDetailsElement}
 */
export function folding(summary, body, isOpen = false) {
  const details = make("details", "", make("summary", "", ...summary));
  const build = () => {
    if (details.open && details.children.length === 1) details.append(body());
  };
  details.open = isOpen;
  details.addEventListener("toggle", build);
  build();
  return details;
}

export const rowsAtOnce = 200;

/**
 * Draws a long list a part at a time, since thousands of rows make each key press take seconds.
 * @template Item
 * @param {Item[]} items @param {(item: Item) => HTMLElement} draw
 * @param {{drawn: number}} progress is how far the list had been drawn, and is kept up to date.
 * @returns {HTMLElement}
 */
export function longList(items, draw, progress = { drawn: 0 }) {
  const list = make("ul", "rows");
  /** @param {number} count @returns {void} */
  const drawUpTo = (count) => {
    list.append(...items.slice(list.children.length, count).map(draw));
    progress.drawn = count;
    more.hidden = count >= items.length;
    more.textContent = `Show more (${(items.length - count).toLocaleString("en")} not shown)`;
  };
  const drawMore = () => {
    const last = list.lastElementChild;
    drawUpTo(list.children.length + rowsAtOnce);
    last?.nextElementSibling?.querySelector("summary")?.focus();
  };
  const more = button("", drawMore, "more");
  drawUpTo(Math.max(progress.drawn, rowsAtOnce));
  return make("div", "", list, more);
}

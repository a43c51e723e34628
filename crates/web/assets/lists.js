// Puts the daemon's HTML into the page's lists, and keeps their times current.

/** @typedef {{keys: string[], html: Record<string, string>}} Patch */

const language = document.documentElement.lang;
const clock = new Intl.DateTimeFormat(language, { timeStyle: "short" });
const calendar = new Intl.DateTimeFormat(language, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
const units = Object.entries({ day: 86_400, hour: 3600, minute: 60, second: 1 }).map(([unit, seconds]) => ({
  seconds,
  format: new Intl.NumberFormat(language, { style: "unit", unit, unitDisplay: "narrow" }).format,
}));
/** The daemon's clock less this device's. */
let skew = 0;

/**
 * @param {string} selector
 * @param {ParentNode} [root]
 */
export const all = (selector, root = document) => /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);

/**
 * @param {string} selector
 * @param {ParentNode} [root]
 */
export const one = (selector, root = document) => /** @type {HTMLElement} */ (root.querySelector(selector));

/**
 * @param {Event} event
 * @param {string} selector
 */
export const from = (event, selector) =>
  /** @type {HTMLElement | null} */ (event.target instanceof Element ? event.target.closest(selector) : null);

/** @param {string} html */
export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  showTimes(template.content);
  return template.content;
}

/** @param {number} now */
export function setClock(now) {
  skew = now - Date.now();
}

/** @param {ParentNode} root */
function showTimes(root) {
  for (const time of all("time[data-at]:empty", root)) {
    const date = new Date(Number(time.dataset.at));
    time.textContent = (date.toDateString() === new Date().toDateString() ? clock : calendar).format(date);
  }
  for (const time of all("time[data-since]", root)) {
    const elapsed = Math.max(0, (Date.now() + skew - Number(time.dataset.since)) / 1000);
    const { seconds, format } = units.find((unit) => elapsed >= unit.seconds) ?? units[units.length - 1];
    const text = format(Math.floor(elapsed / seconds));
    if (time.textContent !== text) time.textContent = text;
  }
}

setInterval(() => document.hidden || showTimes(document), 1000);

/**
 * An item with `data-part`s changes only in those, so that focus and typing survive.
 * @param {HTMLElement} item
 * @param {HTMLElement} fresh
 */
function refresh(item, fresh) {
  const parts = all("[data-part]", fresh);
  if (!parts.length) item.replaceChildren(...fresh.childNodes);
  for (const part of parts) {
    const old = one(`[data-part="${part.dataset.part}"]`, item);
    if (old.innerHTML !== part.innerHTML) old.replaceWith(part);
  }
  Object.assign(item.dataset, fresh.dataset);
}

/**
 * Returns the items that are new.
 * @param {HTMLElement} list
 * @param {Patch} patch
 * @param {(item: HTMLElement) => void} [remove] Takes an item away, now or later.
 */
export function patchList(list, { keys, html }, remove = (item) => item.remove()) {
  const items = new Map(all(":scope > [data-key]", list).map((item) => [item.dataset.key, item]));
  const wanted = new Set(keys);
  const markup = new Map(Object.entries(html));
  for (const [key, item] of items) {
    if (wanted.has(key ?? "")) continue;
    delete item.dataset.key;
    remove(item);
  }
  const added = [];
  let next = list.firstElementChild;
  for (const key of keys) {
    const fresh = /** @type {HTMLElement | null} */ (parse(markup.get(key) ?? "").firstElementChild);
    const item = items.get(key) ?? fresh;
    if (!item) continue;
    if (item === fresh) added.push(item);
    else if (fresh) refresh(item, fresh);
    item.dataset.key = key;
    while (next && !next.hasAttribute("data-key")) next = next.nextElementSibling;
    if (item === next) next = next.nextElementSibling;
    else list.insertBefore(item, next);
  }
  return added;
}

// Tabs, and the two kinds of form that any view can use:
// `data-source` fills `data-target` with HTML whenever a field changes or the view is shown, and
// `data-send="METHOD path"` sends its fields as JSON, and puts any HTML reply in `data-target`;
// with `data-reset`, its fields are then emptied.

import { request } from "./link.js";
import { all, from, one, parse } from "./lists.js";

/** @type {WeakMap<Element, AbortController>} */
const loading = new WeakMap();

/** @param {HTMLElement} form */
const fields = (form) => /** @type {Record<string, string>} */ (Object.fromEntries(new FormData(/** @type {HTMLFormElement} */ (form))));

/**
 * @param {HTMLElement} form
 * @param {HTMLElement} [older] The button that asks for the rows after those shown.
 */
async function load(form, older) {
  loading.get(form)?.abort();
  const own = new AbortController();
  loading.set(form, own);
  const query = new URLSearchParams(fields(form));
  if (older) query.set("before", older.dataset.before ?? "");
  const html = await request("GET", `${form.dataset.source}?${query}`, undefined, own.signal).then((it) => it.text()).catch(() => null);
  if (html === null) return;
  if (older) older.parentElement?.replaceWith(parse(html));
  else one(`#${form.dataset.target}`).replaceChildren(parse(html));
}

export function showView() {
  const views = all(".view");
  const shown = views.find((view) => `#${view.id}` === location.hash) ?? views[0];
  document.body.dataset.view = shown.id;
  for (const view of views) view.hidden = view !== shown;
  for (const tab of all("nav a")) tab.ariaCurrent = tab.getAttribute("href") === `#${shown.id}` ? "page" : null;
  all("[data-source]", shown).forEach((form) => load(form));
  if (shown.id === "robot") import("./robot.js").then((robot) => robot.follow());
}

addEventListener("hashchange", () => {
  showView();
  scrollTo(0, 0);
});

document.addEventListener("input", (event) => {
  const form = from(event, "[data-source]");
  if (form) load(form);
});

document.addEventListener("click", (event) => {
  const [older, view] = [from(event, "[data-before]"), from(event, ".view")];
  if (older && view) load(one("[data-source]", view), older);
});

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = from(event, "[data-send]");
  if (!form || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  const [method, path] = (form.dataset.send ?? "").split(" ");
  const problem = form.querySelector(".problem");
  try {
    const html = await (await request(method, path, fields(form))).text();
    if (form.dataset.target) one(`#${form.dataset.target}`).replaceChildren(parse(html));
    problem?.replaceChildren();
    if ("reset" in form.dataset && form instanceof HTMLFormElement) form.reset();
  } catch (error) {
    const message = error instanceof Error ? error.message : String(error);
    if (problem) problem.textContent = message;
    else alert(message);
  }
});

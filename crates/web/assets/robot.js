// The robot's console. It asks for readings and pictures only while it is on the screen.
// A form with `data-robot="path"` sends its fields there whenever one changes.

import { request } from "./link.js";
import { all, from, one, parse } from "./lists.js";

/** @typedef {{x: number, y: number, width: number, height: number}} Face */

const READINGS_EVERY = 250;
const FRAME_EVERY = 66;

const view = one("#robot");
const chooser = /** @type {HTMLSelectElement} */ (one("#which-robot"));
const canvas = /** @type {HTMLCanvasElement} */ (one("canvas", view));
const logFilter = /** @type {HTMLFormElement} */ (one("#robot-log-filter"));
/** The HTML that each live part has. @type {Map<string, string>} */
const drawn = new Map();
/** Counts each start and end of a command, so that an older reading cannot flip a switch back. */
let commands = 0;

/** @param {string} path */
const toggle = (path) => /** @type {HTMLInputElement} */ (one(`[data-robot="${path}"] input`));

/** @param {string} path */
const forRobot = (path, query = {}) => `${path}?${new URLSearchParams({ ...query, deviceId: chooser.value })}`;

async function showReadings() {
  const before = commands;
  const response = await request("GET", forRobot("page/robot", Object.fromEntries(new FormData(logFilter))));
  const { html, switches } = await response.json();
  for (const [id, markup] of Object.entries(html)) {
    if (drawn.get(id) !== markup) one(`#${id}`).replaceChildren(parse(markup));
    drawn.set(id, markup);
  }
  if (commands !== before || view.ariaBusy) return;
  for (const [path, on] of Object.entries(switches)) toggle(path).checked = on;
}

async function showFrame() {
  const tracking = toggle("api/tracking").checked;
  const wanted = tracking || toggle("api/raw-preview").checked;
  const response = wanted && (await request("GET", forRobot(tracking ? "face-frame.jpg" : "frame.jpg")).catch(() => null));
  const pen = canvas.getContext("2d");
  if (!response || !pen) {
    canvas.hidden = true;
    return;
  }
  const picture = await createImageBitmap(await response.blob());
  /** @type {Face[]} */
  const faces = JSON.parse(response.headers.get("x-faces") ?? "[]");
  const { width, height } = canvas;
  pen.drawImage(picture, 0, 0, width, height);
  picture.close();
  Object.assign(pen, { strokeStyle: "#3df0a0", lineWidth: 2 });
  for (const face of faces) pen.strokeRect(face.x * width, face.y * height, face.width * width, face.height * height);
  canvas.hidden = false;
}

/**
 * @param {() => Promise<void>} step
 * @param {number} pause
 */
async function repeat(step, pause) {
  while (!view.hidden) {
    // A lost link is shown by the page's own stream, and the next round tries again.
    if (!document.hidden && chooser.value) await step().catch(() => {});
    await new Promise((resume) => setTimeout(resume, pause));
  }
}

let running = false;
export async function follow() {
  if (running || view.hidden) return;
  running = true;
  while (!view.hidden) await Promise.all([repeat(showReadings, READINGS_EVERY), repeat(showFrame, FRAME_EVERY)]);
  running = false;
}

/**
 * @param {HTMLElement} form
 * @param {Record<string, unknown>} fields
 */
async function send(form, fields) {
  for (const input of /** @type {HTMLInputElement[]} */ (all("input", form))) {
    fields[input.name] = { checkbox: input.checked, range: input.valueAsNumber }[input.type] ?? input.value;
  }
  [commands, view.ariaBusy] = [commands + 1, "true"];
  const reply = await request("POST", forRobot(form.dataset.robot ?? ""), fields)
    .then((it) => it.json())
    .catch((error) => ({ error: error.message }));
  [commands, view.ariaBusy] = [commands + 1, null];
  one("#robot-problem").textContent = reply.error ?? reply.reason ?? "";
}

view.addEventListener("change", (event) => {
  const form = from(event, "[data-robot]");
  if (form) send(form, {});
});

view.addEventListener("submit", (event) => {
  const [form, button] = [from(event, "[data-robot]"), /** @type {HTMLButtonElement | null} */ (event.submitter)];
  if (form && button) send(form, { [button.name]: button.value });
});

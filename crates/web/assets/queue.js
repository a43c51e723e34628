// The cards: answering them by finger or key, and never by accident.

import { isLive, request } from "./link.js";
import { all, from, one, patchList } from "./lists.js";

/** A card that has appeared or moved takes no answer for this long. */
const SETTLING = 500;
/** How long an ended card stays to show its outcome: this device's own, or anyone else's. */
const LINGER = { own: 1200, other: 4000 };
/** Letters count as keys again only after such a pause in typing. */
const TYPING_PAUSE = 2000;
/** Pixels of a card that must be on screen for a key to answer it. */
const IN_SIGHT = 120;

const list = one("[data-list=queue]");
/** @type {WeakMap<Element, number>} When each card will have settled. */
const settledAt = new WeakMap();
/** @type {{card: Element | null, time: number}} */
let press = { card: null, time: 0 };
/** @type {HTMLElement | undefined} The card that keys act on. */
let current;

const liveCards = () => all(":scope > [data-key]", list);

/** @param {HTMLElement} card */
function unsettle(card) {
  const until = performance.now() + SETTLING;
  settledAt.set(card, until);
  const mark = (/** @type {boolean} */ settling) =>
    all("[data-decision]", card).forEach((button) => button.setAttribute("aria-disabled", String(settling)));
  mark(true);
  setTimeout(() => settledAt.get(card) === until && mark(false), SETTLING + 1);
}

export const unsettleAll = () => liveCards().forEach(unsettle);

/**
 * Makes a change to the page, and unsettles every card whose buttons it moved.
 * @param {() => void} change
 */
export function guarded(change) {
  const place = (/** @type {HTMLElement} */ card) => {
    const { top, bottom } = one("footer", card).getBoundingClientRect();
    return `${Math.round(top)} ${Math.round(bottom)}`;
  };
  const before = new Map(liveCards().map((card) => [card, place(card)]));
  change();
  const cards = liveCards();
  const moved = cards.filter((card) => before.get(card) !== place(card));
  const overflowing = moved.map((card) => all(".code, .plan", card).some((box) => box.scrollHeight > box.clientHeight + 1));
  moved.forEach((card, index) => {
    one(".overflow", card).hidden = !overflowing[index];
    unsettle(card);
  });
  if (!current?.dataset.key || current.dataset.state === "terminal") {
    const next = cards.find((card) => card.dataset.state === "open") ?? cards[0];
    if (next && next !== current) unsettle(next);
    select(next);
  }
}

/** @param {HTMLElement | undefined} card */
function select(card) {
  if (card === current) return;
  current?.classList.remove("current");
  card?.classList.add("current");
  current = card;
}

/**
 * Returns the new cards. The list of recent decisions must be up to date.
 * @param {import("./lists.js").Patch} patch
 */
export function patchQueue(patch) {
  const byId = new Map(liveCards().map((card) => [card, card.dataset.key]));
  return patchList(list, patch, (card) => {
    const outcome = one(`[data-list=recent] [data-prompt="${byId.get(card)}"] .outcome`);
    if (!outcome) return card.remove();
    card.dataset.state = "ended";
    card.dataset.ended = byId.get(card);
    showOutcomes();
    one("#announcer").textContent = outcome.textContent;
    setTimeout(() => guarded(() => card.remove()), outcome.hasAttribute("data-own") ? LINGER.own : LINGER.other);
  });
}

/** Copies each ended card's outcome from the recent decisions, where it may have been corrected. */
export function showOutcomes() {
  for (const card of all("[data-ended]", list)) {
    const outcome = one(`[data-list=recent] [data-prompt="${card.dataset.ended}"] .outcome`);
    if (outcome) one("footer .outcome", card).replaceWith(outcome.cloneNode(true));
  }
}

/** @param {HTMLElement} card */
function choices(card) {
  return all("fieldset", card).map((question) => {
    const inputs = /** @type {HTMLInputElement[]} */ (all("input", question));
    const options = inputs.filter((input) => input.checked).map((input) => Number(input.value));
    return { options, text: inputs[inputs.length - 1].value.trim() };
  });
}

/**
 * @param {HTMLElement} button
 * @param {number} began When the finger or key went down.
 */
async function answer(button, began) {
  const card = /** @type {HTMLElement} */ (button.closest(".card"));
  const settled = began >= (settledAt.get(card) ?? Infinity);
  if (!settled || !isLive() || card.dataset.state !== "open" || card.ariaBusy) return;
  const complain = (/** @type {string} */ text) => guarded(() => (one(".problem", card).textContent = text));
  const { decision, unanswered } = button.dataset;
  const answers = choices(card);
  if (unanswered && answers.some((it) => !it.options.length && !it.text)) return complain(unanswered);
  const reason = /** @type {HTMLTextAreaElement} */ (one("textarea", card)).value;
  card.ariaBusy = "true";
  try {
    await request("POST", `api/prompts/${card.dataset.key}/answer`, { decision, reason, answers });
  } catch (error) {
    if (card.dataset.key) complain(error instanceof Error ? error.message : String(error));
  }
  card.ariaBusy = null;
}

list.addEventListener("pointerdown", (event) => (press = { card: from(event, ".card"), time: performance.now() }));
list.addEventListener("submit", (event) => event.preventDefault());

list.addEventListener("click", (event) => {
  const [card, button] = [from(event, ".card"), from(event, "[data-decision]")];
  // A click with no count comes from a key or a screen reader, not from a finger.
  if (button && event.detail === 0) answer(button, performance.now());
  else if (button && press.card === card) answer(button, press.time);
  else if (card && from(event, "[data-reason]")) {
    const reason = one("textarea", card);
    reason.hidden = false;
    reason.focus();
  }
});

// A question that takes one answer has either an option or free text.
list.addEventListener("input", (event) => {
  const question = from(event, "fieldset:has([type=radio])");
  for (const input of /** @type {HTMLInputElement[]} */ (question ? all("input", question) : [])) {
    if (input === event.target) continue;
    if (input.type === "text") input.value = "";
    else input.checked = false;
  }
});

/** A field can vanish with its card, and the rest of the sentence must not answer the next one. */
let typingAt = -Infinity;

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const field = from(event, "textarea, select, input:not([type=radio], [type=checkbox])");
  if (field || event.timeStamp - typingAt < TYPING_PAUSE) {
    typingAt = field && ["Enter", "Escape", "Tab"].includes(event.key) ? -Infinity : event.timeStamp;
    const card = field?.closest(".card");
    if (event.key === "Escape") field?.blur();
    if (!card || event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    return one(`[data-decision=${field?.matches("textarea") ? "deny" : "answer"}]`, card).click();
  }
  if (!current || event.repeat || one("#queue").hidden) return;
  const cards = liveCards();
  const key = event.key.toUpperCase();
  if (key === "J" || key === "K") {
    select(cards[cards.indexOf(current) + (key === "J" ? 1 : -1)] ?? current);
    return current.focus();
  }
  const target = /^[1-9]$/.test(key)
    ? all("input:not([type=text])", one("fieldset:focus-within", current) ?? one("fieldset:not(:has(:checked))", current) ?? current)[Number(key) - 1]
    : all("[aria-keyshortcuts]", current).find((button) => button.getAttribute("aria-keyshortcuts") === key);
  if (!target) return;
  event.preventDefault();
  const { top, bottom } = current.getBoundingClientRect();
  // A key must not answer a card that has been scrolled out of sight.
  if (bottom < IN_SIGHT || top > innerHeight - IN_SIGHT) return current.focus();
  target.click();
});

list.addEventListener("focusin", (event) => {
  const card = from(event, ".card[data-key]");
  if (card) select(card);
});

// Whatever was under the finger a moment ago, it was not this.
document.addEventListener("visibilitychange", unsettleAll);
addEventListener("hashchange", unsettleAll);

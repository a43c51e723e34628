// Shows the firmware's screen, and passes the pointer to it as a finger.

const element = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const lcd = /** @type {HTMLImageElement} */ (element("screen"));
let sending = Promise.resolve();
let revision = -1;

/** One after another, so that a release cannot overtake its press. */
function send(/** @type {{touch?: number[], buttons?: boolean[]}} */ hand) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(hand) };
  sending = sending.then(() => fetch("hand", request)).then(() => {}, () => {});
}

function follow(/** @type {HTMLElement} */ target, /** @type {(event: PointerEvent) => object} */ hand) {
  target.onpointerdown = (event) => {
    if (event.button !== 0) return;
    target.setPointerCapture(event.pointerId);
    send(hand(event));
  };
  target.onlostpointercapture = () => send({});
}

function finger(/** @type {PointerEvent} */ event) {
  const scale = 320 / lcd.clientWidth;
  return { touch: [Math.floor(event.offsetX * scale), Math.floor(event.offsetY * scale)] };
}

follow(lcd, finger);
lcd.addEventListener("pointermove", (event) => lcd.hasPointerCapture(event.pointerId) && send(finger(event)));
document.querySelectorAll("button").forEach((button, side) => follow(button, () => ({ buttons: [side === 0, side === 1] })));

async function refresh() {
  const state = await (await fetch("state")).json();
  if (state.revision !== revision) {
    revision = state.revision;
    lcd.src = `screen.png?${revision}`;
    await lcd.decode();
    lcd.alt = state.dialog ?? "The robot's face";
  }
  const [yaw, pitch] = state.head ?? [0, 260];
  element("head").style.transform = `rotateY(${yaw / 10}deg) rotateX(${(pitch - 260) / 10}deg)`;
  element("lights").style.background = `linear-gradient(to right, ${state.lights[0]} 50%, ${state.lights[1]} 50%)`;
  element("lights").hidden = state.buttons;
  element("buttons").hidden = !state.buttons;
}

try {
  for (;;) {
    await refresh();
    await new Promise((resume) => setTimeout(resume, 50));
  }
} catch {
  element("head").hidden = true;
  element("status").textContent = "The simulator has stopped.";
}

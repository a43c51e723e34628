// Getting the user's attention, by whatever means the browser allows.

import { one } from "./lists.js";

const button = one("#alerts");
/** @type {AudioContext | undefined} */
let audio;
/** @type {Notification | undefined} */
let notification;
let lastAlert = -Infinity;

const isOn = () => localStorage.getItem("alerts") !== "off";
const permission = () => globalThis.Notification?.permission;

function showSetting() {
  button.ariaPressed = String(isOn());
  button.classList.toggle("unasked", isOn() && permission() === "default" && !localStorage.getItem("alerts"));
}

button.addEventListener("click", async () => {
  // The first press asks for notifications; later ones switch everything off and on.
  const on = button.classList.contains("unasked") || !isOn();
  localStorage.setItem("alerts", on ? "on" : "off");
  showSetting();
  if (!on) return;
  chime();
  if (permission() === "default") await Notification.requestPermission();
});

// Browsers allow sound only after a gesture.
for (const gesture of ["pointerup", "keydown"]) {
  addEventListener(gesture, () => setTimeout(() => (audio ??= new AudioContext()), 200), { once: true });
}

function chime() {
  if (!audio) return;
  audio.resume();
  for (const [index, frequency] of [660, 880].entries()) {
    const start = audio.currentTime + index * 0.12;
    const [tone, volume] = [new OscillatorNode(audio, { frequency }), new GainNode(audio)];
    volume.gain.setValueAtTime(0.15, start).exponentialRampToValueAtTime(0.001, start + 0.4);
    tone.connect(volume).connect(audio.destination);
    tone.start(start);
    tone.stop(start + 0.4);
  }
}

/** @param {string} text What has just arrived. */
export function announce(text) {
  one("#announcer").textContent = text;
  // A burst of prompts rings once.
  if (!isOn() || performance.now() - lastAlert < 2000) return;
  lastAlert = performance.now();
  chime();
  if (navigator.userActivation?.hasBeenActive) navigator.vibrate?.([80, 60, 80]);
  if (document.hasFocus() || permission() !== "granted") return;
  try {
    // One that replaces another of its tag makes no sound, and does not show again.
    notification?.close();
    notification = new Notification("aye", { body: text, tag: "aye", icon: "icon.svg" });
    notification.addEventListener("click", () => focus());
  } catch {
    // Android allows notifications only from a service worker, and those need a trusted certificate.
  }
}

/**
 * @param {number} waiting Prompts.
 * @param {boolean} alerted Whether an alert stands, which keeps its notification too.
 */
export function showCount(waiting, alerted) {
  document.title = waiting ? `(${waiting}) aye` : "aye";
  Object.assign(one("#waiting"), { textContent: waiting, hidden: !waiting });
  if (!waiting && !alerted) notification?.close();
}

showSetting();

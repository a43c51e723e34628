// The connection to the daemon: signing in, requests, and the stream of changes.

/** The daemon pings every five seconds. */
const SILENCE = 11_000;
const RETRY = 1000;

/** @type {AbortController | undefined} */
let current;
let lastHeard = 0;

/** @param {"live" | "offline" | "signed-out"} state */
function setState(state) {
  document.body.dataset.link = state;
}

export const isLive = () => document.body.dataset.link === "live";

/**
 * Paths are relative, so that the page also works under a proxy's prefix.
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 * @param {AbortSignal} [signal]
 */
export async function request(method, path, body, signal) {
  const headers = {
    authorization: `Bearer ${localStorage.getItem("token") ?? ""}`,
    "accept-language": document.documentElement.lang,
  };
  const response = await fetch(path, { method, headers, signal, body: JSON.stringify(body) });
  if (response.status === 401) setState("signed-out");
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

/** Trades the code in a sign-in link for this browser's token. */
export async function signIn() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (!code) return false;
  history.replaceState(null, "", location.pathname + location.search);
  const reply = await request("POST", "api/sign-in", { code }).then((it) => it.json(), () => ({}));
  if (reply.token) localStorage.setItem("token", reply.token);
  return true;
}

/**
 * Follows the daemon until called again. Each connection starts with the whole state.
 * @param {string} path
 * @param {(change: import("./app.js").Change, whole: boolean) => void} apply
 */
export async function follow(path, apply) {
  current?.abort();
  const own = (current = new AbortController());
  lastHeard = Date.now();
  try {
    const { body } = await request("GET", path, undefined, own.signal);
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    let [unread, whole] = ["", true];
    for (let chunk; (chunk = await reader?.read()) && !chunk.done; ) {
      lastHeard = Date.now();
      const lines = (unread + chunk.value).split("\n");
      unread = lines.pop() ?? "";
      for (const line of lines.filter((it) => it.startsWith("data: "))) {
        setState("live");
        apply(JSON.parse(line.slice("data: ".length)), whole);
        whole = false;
      }
    }
  } catch {
    // Whatever ended the stream, the answer is the same.
  }
  if (current !== own || document.body.dataset.link === "signed-out") return;
  setState("offline");
  setTimeout(() => current === own && follow(path, apply), RETRY);
}

/** A phone that slept keeps a stream that looks open and is dead. */
function dropIfSilent() {
  if (Date.now() - lastHeard > SILENCE) current?.abort();
}

setInterval(dropIfSilent, RETRY);
document.addEventListener("visibilitychange", dropIfSilent);
addEventListener("offline", () => current?.abort());

// Signs in, then keeps the page in step with the daemon.

import { announce, showCount } from "./attention.js";
import { follow, signIn } from "./link.js";
import { all, one, patchList, setClock } from "./lists.js";
import { guarded, patchQueue, showOutcomes, unsettleAll } from "./queue.js";
import { showView } from "./views.js";

/** @typedef {{now: number, waiting: number, more: boolean, lists: Record<string, import("./lists.js").Patch>}} Change */

let pages = 1;

/**
 * @param {Change} change
 * @param {boolean} whole Whether this is all there is, so that a list that is left out is empty.
 */
function apply({ now, waiting, more, lists }, whole) {
  setClock(now);
  const patchFor = (/** @type {string} */ name) => lists[name] ?? (whole ? { keys: [], html: {} } : null);
  guarded(() => {
    for (const list of all("[data-list]:not([data-list=queue])")) {
      const patch = patchFor(list.dataset.list ?? "");
      const [added] = patch ? patchList(list, patch) : [];
      if (added?.dataset.announce && !whole) announce(added.dataset.announce);
    }
    showOutcomes();
    const patch = patchFor("queue");
    const [arrived] = patch ? patchQueue(patch) : [];
    if (arrived) announce(arrived.dataset.announce ?? "");
    one("#more").hidden = !more;
  });
  if (whole) unsettleAll();
  showCount(waiting, all("[data-list=alerts] [data-announce]").length > 0);
}

const connect = () => follow(`page/events?pages=${pages}`, apply);

one("#more").addEventListener("click", () => {
  pages += 1;
  connect();
});

// A link that is pasted into an open tab changes only the fragment.
addEventListener("hashchange", async () => (await signIn()) && location.reload());

await signIn();
showView();
connect();

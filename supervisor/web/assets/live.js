// Follows ccrd's updates while the page is visible, and reconnects when the stream ends.

import { token, watch } from "./api.js";
import { redraw, refresh, state } from "./state.js";

const RETRIES = [500, 1000, 2000, 5000];

let following = new AbortController();

/** Hidden tabs let go, since a browser allows one host only six connections. */
export async function follow() {
  following.abort();
  const { signal } = (following = new AbortController());
  let failures = 0;
  while (!signal.aborted && token.get() && !document.hidden) {
    await watch(signal, (update) => {
      failures = 0;
      apply(update);
    });
    if (signal.aborted) return;
    await refresh();
    await new Promise((done) => setTimeout(done, RETRIES[failures++] ?? RETRIES.at(-1)));
  }
}

function apply({ update, pairing, modules, project, done, total }) {
  if (update === "pairing") state.pairing = { ...pairing, modules };
  if (update === "indexing") state.indexing.set(project, { done, total });
  if (update === "changed") refresh();
  else redraw();
}

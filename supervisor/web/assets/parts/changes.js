// Fetches a session's diff. That runs git, so it is done when the session changes state or on request, not on every update.

import { call } from "../api.js";
import { h } from "../dom.js";
import { redraw } from "../state.js";
import { button } from "./controls.js";
import { card, notice } from "./layout.js";
import { patchView } from "./patch.js";
import { sessionNamed } from "./session.js";

/** Returns the view of a card. */
export function changes(session) {
  let content = h("p.loading", "Loading…");
  let fetchedIn = null;
  let latest;
  const fetchDiff = async () => {
    const asked = (latest = call("diff", { session }).then(patchView, (error) => notice("warn", error.message)));
    const fetched = await asked;
    if (asked === latest) content = fetched;
    redraw();
  };
  return () => {
    const now = sessionNamed(session)?.state;
    if (now !== fetchedIn) fetchDiff();
    fetchedIn = now;
    return card([`Changes in ${session}`, button("Refresh", fetchDiff, { class: "quiet" })], content);
  };
}

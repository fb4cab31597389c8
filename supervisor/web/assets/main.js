// Starts the app, and opens the page that the address names.

import { draw } from "./dom.js";
import { frame } from "./frame.js";
import { follow } from "./live.js";
import { signIn } from "./pages/sign-in.js";
import { pageFor } from "./routes.js";
import { loadPage, paintWith, redraw, refresh, state } from "./state.js";
import { token } from "./api.js";

/** How near the end of a chat or log the reader must be for it to keep scrolling. */
const NEAR_END = 80;
const CLOCK_TICK = 15_000;

const scroller = document.scrollingElement;
let poller;
let following = false;

const isAtEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END;

paintWith(() => {
  const { visit } = state;
  const atEnd = isAtEnd();
  draw(document.getElementById("app"), frame());
  const waiting = state.status?.approvals.length;
  document.title = `${waiting ? `(${waiting}) ` : ""}${state.user ? visit.page.title : "Sign in"} · ccr`;
  if (!visit.ready || !state.user) return;
  if (!visit.shown) {
    scroller.scrollTop = 0;
    if (!document.activeElement.closest("main form")) document.querySelector("h1")?.focus({ preventScroll: true });
  }
  if (visit.page.followsEnd && (atEnd || !visit.shown)) scroller.scrollTop = scroller.scrollHeight;
  visit.shown = true;
  following = isAtEnd();
});

async function open() {
  const link = location.hash.match(/^#link=(.*)/)?.[1];
  if (link != null) history.replaceState(null, "", "#/");
  const page = pageFor(location.hash);
  Object.assign(state, { visit: { page, address: location.hash }, dialog: null });
  clearInterval(poller);
  if (page.pollEvery) poller = setInterval(() => state.user && !document.hidden && loadPage(), page.pollEvery);
  if (link != null) {
    await signIn({ link }).catch((error) => (state.signInProblem = error.message));
    await refresh();
  } else if (token.get()) loadPage();
  redraw();
}

function resume() {
  refresh();
  follow();
}

addEventListener("hashchange", open);
addEventListener("online", resume);
addEventListener("scroll", () => (following = isAtEnd()));
// A phone's keyboard shortens the page, and would hide the end of the chat.
addEventListener("resize", () => following && state.visit.page.followsEnd && (scroller.scrollTop = scroller.scrollHeight));
// Another tab has signed in or out.
addEventListener("storage", () => location.reload());
document.addEventListener("visibilitychange", follow);
setInterval(() => document.hidden || redraw(), CLOCK_TICK);
open().then(resume);

const policy = globalThis.trustedTypes?.createPolicy("worker", { createScriptURL: () => "worker.js" });
// Without it, only starting while offline is lost.
navigator.serviceWorker?.register(policy?.createScriptURL("") ?? "worker.js").catch(() => {});

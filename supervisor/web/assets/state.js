// What every page shares, and keeping it and the open page fresh.

import { call, token, Unreachable } from "./api.js";

/** The least time between two refetches, however many changes are announced. */
const PACE = 250;
const ROLES = ["viewer", "developer", "admin"];

export const state = {
  user: null,
  status: null,
  /** The open page: `{ page, data, error, ready }`. */
  visit: null,
  reachable: true,
  /** Why the last sign-in link or first request failed. */
  signInProblem: null,
  /** The latest pairing event. */
  pairing: null,
  /** Project name to `{ done, total }`. */
  indexing: new Map(),
  toast: null,
  dialog: null,
};

/** Only decides what to show. ccrd checks every request itself. */
export const can = (role) => ROLES.indexOf(state.user?.role) >= ROLES.indexOf(role);

let paint;
let painting = false;

export function paintWith(painter) {
  paint = painter;
}

export function redraw() {
  if (painting) return;
  painting = true;
  queueMicrotask(() => {
    painting = false;
    paint();
  });
}

let running = null;
let queued = null;

/** Refetches what is on screen. Resolves once data newer than this call is in. */
export function refresh() {
  if (!running) {
    const loaded = load();
    running = loaded.then(() => new Promise((done) => setTimeout(done, PACE))).finally(() => (running = null));
    return loaded;
  }
  queued ??= running.then(() => {
    queued = null;
    return refresh();
  });
  return queued;
}

async function load() {
  const asked = token.get();
  if (!asked) return forgetUser();
  try {
    const [user, status] = await Promise.all([call("who_am_i"), call("status"), loadPage()]);
    if (asked === token.get()) Object.assign(state, { user, status, reachable: true, signInProblem: null });
  } catch (error) {
    if (asked !== token.get()) return;
    if (error.refusal === "sign_in_needed") return forgetUser();
    state.reachable = false;
    if (!(error instanceof Unreachable)) state.signInProblem = error.message;
  }
  redraw();
}

export async function loadPage() {
  const { visit } = state;
  const turn = (visit.turn = {});
  try {
    const data = await visit.page.load?.();
    if (turn === visit.turn) Object.assign(visit, { data, error: null, ready: true });
  } catch (error) {
    // What was last seen is more use than an error while ccrd is away, and the frame says that it is.
    if (turn === visit.turn && !(error instanceof Unreachable && visit.ready)) visit.error = error;
  }
  redraw();
}

export function forgetUser() {
  token.clear();
  Object.assign(state, { user: null, status: null, pairing: null, dialog: null, reachable: true });
  redraw();
}

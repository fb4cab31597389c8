// What the app says on top of a page: one toast and one dialog.

import { h } from "../dom.js";
import { redraw, state } from "../state.js";
import { icon } from "./icons.js";
import { worded } from "./layout.js";

const TOAST_TIME = 4000;

function dismiss(toast) {
  if (state.toast === toast) state.toast = null;
  redraw();
}

/** Good news fades. Anything else stays until it is dismissed or replaced. */
export function toast(words, tone = "good") {
  const shown = (state.toast = { words, tone });
  if (tone === "good") setTimeout(() => dismiss(shown), TOAST_TIME);
  redraw();
}

export function toastView() {
  const shown = state.toast;
  const close = h("button.round.quiet", { "aria-label": "Dismiss", onclick: () => dismiss(shown) }, icon("close"));
  const body = shown && h("div.toast", { class: shown.tone }, icon(shown.tone), h("p", worded(shown.words)), shown.tone !== "good" && close);
  return h("div.toasts", { role: "status" }, body);
}

/** `content(close)` is drawn until it calls `close`. Resolves to what it passed, or to nothing if the user backs out. */
export function dialog(title, content) {
  return new Promise((resolve) => {
    const close = (result) => {
      // Closing before removal hands the focus back to whatever opened it.
      if (state.dialog === opened) {
        state.dialog = null;
        document.querySelector("dialog")?.close();
      }
      resolve(result);
      redraw();
    };
    const opened = (state.dialog = { title, content, close });
    redraw();
  });
}

export function confirm(title, explanation, verb) {
  return dialog(title, (close) => [
    h("div.stack", explanation),
    h(
      "div.actions",
      h("button", { autofocus: true, onclick: () => close(false) }, "Cancel"),
      h("button.danger", { "data-action": "confirm", onclick: () => close(true) }, verb),
    ),
  ]);
}

export function dialogView() {
  if (!state.dialog) return null;
  const { title, content, close } = state.dialog;
  const props = { key: title, "aria-label": title, mounted: (element) => element.showModal(), onclose: () => close() };
  return h("dialog", props, h("h2", title), content(close));
}

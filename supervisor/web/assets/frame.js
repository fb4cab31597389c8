// What surrounds every page: navigation, banners, the toast and the dialog.

import { token } from "./api.js";
import { h } from "./dom.js";
import { signInView } from "./pages/sign-in.js";
import { dialogView, toastView } from "./parts/feedback.js";
import { icon, logo } from "./parts/icons.js";
import { empty, heading, notice } from "./parts/layout.js";
import { sections } from "./sections.js";
import { can, state } from "./state.js";

export function frame() {
  if (!state.user) return token.get() ? splash() : signInView();
  const { page, address } = state.visit;
  const skip = () => document.querySelector("h1")?.focus();
  return [
    h("button.skip", { onclick: skip }, "Skip to the page"),
    navigation(page.section),
    h("main", { key: address, class: page.followsEnd && "tall" }, banners(), content(state.visit)),
    toastView(),
    dialogView(),
  ];
}

function splash() {
  const waiting = empty("offline", "ccrd is not answering", state.signInProblem ?? "This page keeps trying.");
  return h("main.alone", { key: "splash" }, state.reachable ? h("p.loading", "Loading…") : waiting);
}

function content({ page, ready, data, error }) {
  if (page.role && !can(page.role)) return [heading(page.title), empty("approvals", "This page is for admins")];
  // A page that has been drawn stays, since it may hold what the user was typing.
  if (ready) return [error && notice("bad", error.message), h("div.page", page.view(data))];
  if (!error) return h("p.loading", "Loading…");
  return [heading(page.title), notice("bad", error.message)];
}

function banners() {
  return [
    !state.reachable && h("p.offline", { role: "alert" }, icon("offline"), "ccrd is not answering, so this may be out of date."),
    state.signInProblem && notice("bad", state.signInProblem),
  ];
}

function navigation(current) {
  const waiting = state.status.approvals.length;
  const item = ({ path, label, symbol, primary }, active = path === current) =>
    h(
      "a",
      { key: path, href: `#/${path}`, class: primary ? "" : "secondary", "aria-current": active && "page" },
      icon(symbol),
      h("span", label),
      path === "approvals" && waiting > 0 && h("span.count", { "aria-label": `${waiting} waiting` }, waiting),
    );
  const elsewhere = !sections().some(({ path, primary }) => primary && path === current);
  return h(
    "nav.sections",
    { "aria-label": "Sections" },
    h("div.brand", logo(), "ccr", h("span.version", state.status.version)),
    sections().map((section) => item(section)),
    item({ path: "more", label: "More", symbol: "more", primary: true }, elsewhere),
  );
}

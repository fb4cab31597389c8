// The pieces that pages are laid out from.

import { h } from "../dom.js";
import { capital } from "../format.js";
import { icon } from "./icons.js";

const TONES = {
  good: ["up", "idle", "done", "ok", "allow", "allowed", "granted", "answered"],
  info: ["working", "running", "starting", "connecting", "probing", "admin"],
  warn: ["waiting", "limited", "unpaired", "uncertain", "note", "ask", "expired", "evicted"],
  bad: ["backoff", "conflict", "logged_out", "failed", "crashed", "block", "deny", "denied"],
};

/** A state, verdict or role, coloured by its first word. */
export function badge(word) {
  const [first] = word.split(/[ :,]/, 1);
  const tone = Object.keys(TONES).find((name) => TONES[name].includes(first));
  return h("span.badge", { class: tone, "data-state": word }, capital(word));
}

export function heading(title, { back, beside, actions } = {}) {
  return h(
    "header.heading",
    back && h("a.button.round.quiet", { href: back, "aria-label": "Back" }, icon("back")),
    h("h1", { tabindex: "-1" }, title),
    beside,
    h("div.actions", actions),
  );
}

export function card(title, ...content) {
  const [name, aside] = [title].flat();
  return h("section.card", { key: name, "aria-label": name }, h("header", h("h2", name), aside), content);
}

/** ccrd's messages put commands between backticks. */
export const worded = (text) => text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));

export function notice(tone, content, action) {
  const words = typeof content === "string" ? worded(content) : content;
  return h("div.notice", { class: tone, role: tone === "bad" ? "alert" : "note" }, icon(tone), h("p", words), action);
}

export function empty(symbol, title, help) {
  return h("div.empty", icon(symbol), h("h3", title), help && h("p", help));
}

/** Short facts in a line. Absent ones are left out. */
export const meta = (...parts) => h("p.meta", parts.map((part) => part && h("span", part)));

/** Named facts. Absent ones are left out. */
export function facts(named) {
  const rows = Object.entries(named).filter(([, value]) => value || value === 0);
  return h("dl.facts", rows.map(([name, value]) => h("div", { key: name }, h("dt", name), h("dd", value))));
}

export function rowLink(href, content, aside) {
  return h("a.row", { key: href, href }, h("div.grow", content), aside, icon("forward"));
}

/** Anything but an https address stays text. */
export function outsideLink(href, words) {
  return /^https:\/\/[^\s/]/i.test(href) ? h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, words) : href;
}

// Buttons and forms that run a request once at a time and show what came of it.

import { h } from "../dom.js";
import { redraw, refresh, state } from "../state.js";
import { dialog, toast } from "./feedback.js";
import { notice } from "./layout.js";

const busy = new WeakSet();

async function run(element, task, failed) {
  if (busy.has(element)) return;
  busy.add(element);
  element.setAttribute("aria-busy", "true");
  if (state.toast?.tone === "bad") state.toast = null;
  try {
    await task();
  } catch (error) {
    failed(error.message);
  }
  busy.delete(element);
  element.removeAttribute("aria-busy");
  redraw();
  refresh();
}

const slug = (label) => label.toLowerCase().replaceAll(" ", "-");

export function button(label, task, props = {}) {
  const onclick = ({ currentTarget }) => run(currentTarget, task, (why) => toast(why, "bad"));
  return h("button", { type: "button", key: label, "data-action": slug(label), onclick, ...props }, label);
}

export const submit = (label, props) => h("button.primary", { type: "submit", "data-action": slug(label), ...props }, label);

/** Form name to why it was last refused. */
const problems = new Map();

/** `task(values, form)` gets the `FormData`. If it throws, the form says why and keeps what was typed. */
export function form(name, task, ...content) {
  const onsubmit = (event) => {
    event.preventDefault();
    const element = event.currentTarget;
    problems.delete(name);
    redraw();
    run(
      element,
      () => task(new FormData(element), element),
      (why) => (element.isConnected ? problems.set(name, why) : toast(why, "bad")),
    );
  };
  const mounted = () => problems.delete(name) && redraw();
  const props = { key: name, "aria-label": name, class: slug(name), onsubmit, mounted };
  return h("form", props, problems.has(name) && notice("bad", problems.get(name)), content);
}

/** A form in a dialog, which closes when `task` succeeds. Resolves to its result. */
export function formDialog(title, verb, task, fields) {
  return dialog(title, (close) => {
    const cancel = h("button", { type: "button", onclick: () => close() }, "Cancel");
    return form(title, async (values) => close(await task(values)), fields, h("div.actions", cancel, submit(verb)));
  });
}

const labelled = (label, control, hint) => h("label.field", h("span", label), control, hint && h("small", hint));

/** For names, paths and commands, which a phone must not correct. */
export const VERBATIM = { autocapitalize: "none", autocorrect: "off", autocomplete: "off", spellcheck: "false" };

export function field(label, name, { hint, ...props } = {}) {
  return labelled(label, h("input", { name, ...VERBATIM, ...props }), hint);
}

export function textField(label, name, { hint, value, ...props } = {}) {
  return labelled(label, h("textarea", { name, rows: 3, ...props }, value), hint);
}

/** `options` are `[value, words]` pairs. */
export function select(label, name, options, { hint, value: chosen, ...props } = {}) {
  const items = options.map(([value, words]) => h("option", { key: value, value, selected: value === chosen }, words));
  return labelled(label, h("select", { name, ...props }, items), hint);
}

export function choice(type, name, value, words, { hint, ...props } = {}) {
  return h("label.choice", { key: value }, h("input", { type, name, value, ...props }), h("span", words, hint && h("small", hint)));
}

export const text = (values, name) => values.get(name)?.trim() || null;
export const lines = (values, name) => values.get(name).split("\n").map((line) => line.trim()).filter(Boolean);

/** Calls `task` once the typing pauses. */
export function whenPaused(task) {
  let timer;
  return ({ currentTarget }) => {
    clearTimeout(timer);
    timer = setTimeout(() => currentTarget.isConnected && task(currentTarget), 200);
  };
}

export const moreButton = (feed, label) => feed.next != null && h("div.centre", button(label, () => feed.more()));

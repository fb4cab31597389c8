// The settings in force, and the levers of the supervisor itself.

import { call } from "../api.js";
import { h } from "../dom.js";
import { button } from "../parts/controls.js";
import { confirm, toast } from "../parts/feedback.js";
import { badge, card, heading, worded } from "../parts/layout.js";
import { state } from "../state.js";
import { needsPairing } from "./pair.js";

async function restartLink() {
  const { warning } = await call("restart_link");
  toast(warning ?? "The link is restarting", warning ? "warn" : "good");
}

async function restartDaemon() {
  const warning = h("p", "Running tasks are cut off. Sessions come back with their conversations.");
  if (!(await confirm("Restart the daemon?", warning, "Restart"))) return;
  await call("restart_daemon");
  toast("The daemon is restarting");
}

async function unpair() {
  const warning = h("p", "ccr stops answering on WhatsApp until you pair a phone again.");
  if (!(await confirm("Unpair the phone?", warning, "Unpair"))) return;
  const { unlinked } = await call("logout");
  if (unlinked) toast("Unpaired");
  else toast("Unpaired here, but WhatsApp could not be told. Remove it under Linked devices on the phone.", "warn");
}

function checkList(checks) {
  const row = ({ name, grade, detail, fix }) =>
    h("li", badge(grade), h("div.grow", h("strong", name), h("p.lines", worded(detail)), fix && h("p.muted.lines", "Fix: ", worded(fix))));
  return checks && h("ul.checks", checks.map(row));
}

export function settingsPage() {
  const found = {};
  const lever = (about, control, result) => h("div.row.wrapping", h("p.grow", about), control, result);
  const check = (about, label, verb) => lever(about, button(label, async () => (found[verb] = await call(verb))), checkList(found[verb]));
  const view = ({ file, values }) => [
    heading("Settings"),
    card(
      "Maintenance",
      h(
        "div.rows",
        check("Look for what would keep an agent from working.", "Diagnose", "diagnose"),
        check("Send a test by every alert route.", "Test alerts", "test_alerts"),
        lever("Reconnect to WhatsApp.", button("Restart link", restartLink)),
        lever("Restart ccrd and every session.", button("Restart daemon", restartDaemon)),
        needsPairing(state.status.link)
          ? lever("No phone is paired.", h("a.button", { href: "#/pair" }, "Pair a phone"))
          : state.status.link.number && lever(`Paired with ${state.status.link.number}.`, button("Unpair", unpair, { class: "danger" })),
      ),
    ),
    card(
      "In force",
      h("p.muted", "To change these, edit ", h("code", file), ". Any restart reads it again."),
      h("dl.facts.values", values.map(([key, value]) => h("div", h("dt", key), h("dd", value || h("span.muted", "none"))))),
    ),
  ];
  return { title: "Settings", section: "settings", role: "admin", load: () => call("settings"), view };
}

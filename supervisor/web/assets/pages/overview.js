// Can my phone reach the agent right now, and does anything need me?

import { call } from "../api.js";
import { h } from "../dom.js";
import { count, since, until } from "../format.js";
import { badge, card, empty, facts, heading, notice } from "../parts/layout.js";
import { sessionRow } from "../parts/session.js";
import { timeline } from "../parts/timeline.js";
import { can, state } from "../state.js";
import { needsPairing } from "./pair.js";

const LINK_STATES = {
  off: "WhatsApp is turned off in the settings. The dashboard and ccrctl still work.",
  unpaired: "No phone is paired yet.",
  connecting: "Connecting to WhatsApp.",
  up: "Your phone can reach the agent.",
  probing: "WhatsApp has gone quiet, so ccr is checking the connection.",
  backoff: "The connection is down. ccr keeps trying.",
  conflict: "Another program is using this pairing.",
  logged_out: "WhatsApp has unlinked this device.",
};

function linkCard(link) {
  return card(
    ["WhatsApp", badge(link.state)],
    h("p", LINK_STATES[link.state]),
    link.problem && notice("warn", link.problem),
    link.state !== "off" && !needsPairing(link) && facts({
      Number: link.number,
      [["up", "probing"].includes(link.state) ? "Up for" : "Down for"]: since(link.since),
      "Next try": link.next_attempt && `in ${until(link.next_attempt)}`,
      Reconnects: link.reconnects,
    }),
    link.outbox > 0 && h("p.muted", `${count(link.outbox, "message")} waiting to be sent.`),
    can("admin") && needsPairing(link) && h("a.button.primary", { href: "#/pair" }, "Pair a phone"),
  );
}

function view(history) {
  const { link, sessions, approvals, problems, started_at } = state.status;
  const review = h("a.button.primary", { href: "#/approvals" }, "Review");
  const none = empty("sessions", "No sessions", "Sessions in your projects will show here.");
  return [
    heading("Overview", { actions: h("span.muted", `Running for ${since(started_at)}`) }),
    problems.map((problem) => notice("bad", problem)),
    approvals.length > 0 && notice("warn", h("strong", `${count(approvals.length, "request")} waiting`), review),
    !state.user.has_password && notice("info", [h("a", { href: "#/account" }, "Set a password"), " to sign in without a link."]),
    h(
      "div.columns.uneven",
      linkCard(link),
      card(["Sessions", h("a", { href: "#/sessions" }, "All sessions")], sessions.length ? h("div.rows", sessions.map(sessionRow)) : none),
    ),
    card("Last 24 hours", timeline(history)),
  ];
}

export const overviewPage = () => ({ title: "Overview", section: "", load: () => call("timeline"), view });

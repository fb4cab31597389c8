// Who did what and when: filtering, paging and export.

import { call } from "../api.js";
import { h } from "../dom.js";
import { exportAudit, FORMATS } from "../export.js";
import { Feed } from "../feed.js";
import { capital, count, day, exact, exactClock } from "../format.js";
import { button, choice, field, formDialog, moreButton, select, text, whenPaused } from "../parts/controls.js";
import { toast } from "../parts/feedback.js";
import { badge, empty, heading, meta } from "../parts/layout.js";
import { loadPage } from "../state.js";

const KINDS = ["command", "tool", "decision", "restart", "eviction"];
const PERIODS = [["", "Any time"], ["1", "Last hour"], ["24", "Last day"], ["168", "Last week"], ["720", "Last 30 days"]];

function feedOf(filter) {
  return new Feed(async (before) => {
    const { entries, next } = await call("audit", { filter: { ...filter, before } });
    return { items: entries, next };
  });
}

function filterOf(values) {
  const hours = values.get("hours");
  const words = Object.fromEntries(["text", "kind", "session", "user"].map((name) => [name, text(values, name)]));
  return { ...words, since: hours ? Date.now() - hours * 3_600_000 : null };
}

/** A command's outcome is where it came from, and a decision's is the request's id and then what became of it. */
function outcomeParts(kind, outcome) {
  if (kind === "command") return { detail: outcome && `via ${outcome}` };
  return kind === "decision" ? { detail: outcome, verdict: outcome.split(/[ ,]/)[1] } : { verdict: outcome };
}

function row({ id, at, kind, user, session, task, text: words, outcome }) {
  const { detail, verdict } = outcomeParts(kind, outcome);
  const about = meta(exactClock(at), kind, user, session, detail, task != null && h("a", { href: `#/tasks/${task}` }, `task ${task}`));
  return h("div.row.entry", { key: id }, h("div.grow", h("code.lines", exact(words)), about), verdict && badge(verdict));
}

function rows(entries) {
  return entries.flatMap((entry, index) => {
    const date = day(entry.at);
    return [(index === 0 || date !== day(entries[index - 1].at)) && h("h2.day", { key: `${date} ${entry.id}` }, date), row(entry)];
  });
}

function exportDialog(filter) {
  const cancelled = new AbortController();
  const save = async (values) => {
    const saved = await exportAudit(filter, values.get("format"), cancelled.signal);
    if (saved != null) toast(`Exported ${count(saved, "row")}`);
  };
  const formats = Object.entries(FORMATS).map(([name, { label }], index) => choice("radio", "format", name, label, { checked: index === 0 }));
  const fields = [h("p", "Saves every entry that matches the filter, newest first."), h("fieldset", formats)];
  return formDialog("Export the audit log", "Save", save, fields).then(() => cancelled.abort());
}

export function auditPage() {
  let filter = {};
  let feed = feedOf(filter);
  const oninput = whenPaused((element) => {
    filter = filterOf(new FormData(element));
    feed = feedOf(filter);
    loadPage();
  });
  const view = (shown) => {
    const none = Object.values(filter).some(Boolean)
      ? empty("search", ...(shown.next == null ? ["No entry matches", "Loosen the filter to see more."] : ["No match so far", "Older entries have not been searched yet."]))
      : empty("audit", "Nothing recorded yet", "Every command, tool call, decision and restart is kept here.");
    return [
      heading("Audit", { actions: button("Export", () => exportDialog(filter)) }),
      h(
        "form.filters",
        { role: "search", "aria-label": "Filter", oninput, onsubmit: (event) => event.preventDefault() },
        field("Text", "text", { type: "search", placeholder: "Search" }),
        select("Kind", "kind", [["", "Any kind"], ...KINDS.map((kind) => [kind, capital(kind)])]),
        select("When", "hours", PERIODS),
        field("Session", "session", { placeholder: "Any session" }),
        field("User", "user", { placeholder: "Any user" }),
      ),
      h("div.card.rows", shown.items.length ? rows(shown.items) : none),
      moreButton(shown, "Show older"),
    ];
  };
  return { title: "Audit", section: "audit", role: "admin", load: () => feed.refresh(), view };
}

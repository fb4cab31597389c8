// A session in a list, and the head of its own pages.

import { call } from "../api.js";
import { h } from "../dom.js";
import { count, since, until } from "../format.js";
import { can, state } from "../state.js";
import { button } from "./controls.js";
import { confirm, dialog, toast } from "./feedback.js";
import { icon } from "./icons.js";
import { badge, facts, heading, meta, notice, rowLink } from "./layout.js";

const TABS = { "": "Chat", "/tasks": "Tasks", "/changes": "Changes", "/log": "Log" };

export const sessionNamed = (id) => state.status.sessions.find((session) => session.id === id);

function trouble({ problem, next_attempt }) {
  return [problem, next_attempt && `Next try in ${until(next_attempt)}.`].filter(Boolean).join("\n");
}

export function sessionRow(session) {
  const { id, project, kind, up_since, restarts, queued, doing, problem } = session;
  const content = [
    h("strong", id),
    (problem || doing) && h("p.clipped", problem ?? doing),
    meta(
      project,
      kind,
      up_since && `up ${since(up_since)}`,
      session.next_attempt && `next try in ${until(session.next_attempt)}`,
      restarts > 0 && count(restarts, "restart"),
      queued > 0 && `${queued} queued`,
    ),
  ];
  return rowLink(`#/sessions/${id}`, content, badge(session.state));
}

async function change(verb, session) {
  const { change: done, warning } = await call(verb, { session });
  toast(warning ?? `${session} ${done}`, warning ? "warn" : "good");
}

function details(session) {
  const { id } = session;
  const clear = async () => {
    const warning = h("p", "The agent forgets this conversation. Its files stay as they are.");
    if (await confirm(`Clear ${id}?`, warning, "Clear")) await change("clear", id);
  };
  const remove = async () => {
    if (!(await confirm(`Remove ${id}?`, h("p", "The session ends, and cannot be resumed."), "Remove"))) return;
    await change("remove", id);
    location.hash = "#/sessions";
  };
  return dialog(id, (close) => {
    const closing = (task) => () => {
      close();
      return task();
    };
    return [
      facts({
        Agent: session.kind,
        Project: session.project,
        Folder: h("code", session.dir),
        Sandbox: session.sandbox ? "On" : "Off",
        Up: session.up_since && since(session.up_since),
        Restarts: session.restarts,
        Process: session.pid,
      }),
      h(
        "div.actions",
        can("developer") && [
          button("Restart", closing(() => change("restart", id))),
          button("Clear", closing(clear)),
          id !== "main" && button("Remove", closing(remove), { class: "danger" }),
        ],
        h("button", { autofocus: true, onclick: () => close() }, "Close"),
      ),
    ];
  });
}

export function sessionHeader(id, current) {
  const session = sessionNamed(id);
  const stopped = ["stopped", "parked"].includes(session?.state);
  const actions = session && [
    can("developer") && button(stopped ? "Resume" : "Stop", () => change(stopped ? "start" : "stop", id)),
    h("button.round", { "aria-label": "Details and actions", onclick: () => details(session) }, icon("more")),
  ];
  const tab = ([path, label]) => h("a", { href: `#/sessions/${id}${path}`, "aria-current": label === current && "page" }, label);
  const restart = can("developer") && button("Restart", () => change("restart", id));
  return h(
    "div.pinned",
    heading(id, { back: "#/sessions", beside: session && badge(session.state), actions }),
    h("nav.tabs", { "aria-label": "Session" }, Object.entries(TABS).map(tab)),
    session && trouble(session) && notice("warn", trouble(session), restart),
  );
}

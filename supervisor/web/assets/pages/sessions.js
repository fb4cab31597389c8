// The list of sessions, and starting one.

import { call } from "../api.js";
import { h } from "../dom.js";
import { button, formDialog, select, text, textField } from "../parts/controls.js";
import { empty, heading } from "../parts/layout.js";
import { sessionRow } from "../parts/session.js";
import { can, state } from "../state.js";

export async function newSession(chosen) {
  const named = (names) => names.map((name) => [name, name]);
  const projects = named((await call("projects")).map(({ name }) => name));
  const { agents } = state.status;
  const start = async (values) => {
    const { session } = await call("new", { project: text(values, "project"), agent: text(values, "agent"), prompt: values.get("prompt") });
    location.hash = `#/sessions/${session.id}`;
  };
  await formDialog("New session", "Start", start, [
    textField("What should it do?", "prompt", { required: true, rows: 4 }),
    projects.length > 0 && select("Project", "project", projects, { value: chosen }),
    agents.length > 0 && select("Agent", "agent", [["", "Default"], ...named(agents)]),
  ]);
}

function view() {
  const { sessions } = state.status;
  const none = empty("sessions", "No sessions", "A session is one agent working on one job, in one of your projects.");
  return [
    heading("Sessions", { actions: can("developer") && button("New session", () => newSession(), { class: "primary" }) }),
    h("div.card.rows", sessions.length ? sessions.map(sessionRow) : none),
  ];
}

export const sessionsPage = () => ({ title: "Sessions", section: "sessions", view });

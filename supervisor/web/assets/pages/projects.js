// The list of projects, and adding one.

import { call } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { button, field, formDialog, lines, text, textField, VERBATIM } from "../parts/controls.js";
import { empty, heading, meta, rowLink } from "../parts/layout.js";
import { can } from "../state.js";

export function checksField(checks) {
  const hint = "Optional. One command a line, which the operator runs to test its work.";
  return textField("Checks", "checks", { ...VERBATIM, class: "code", value: checks.join("\n"), hint });
}

async function add(values) {
  const place = text(values, "source") ?? "";
  const source = /^[/~]/.test(place) ? { folder: place } : { url: place };
  const { name } = await call("add_project", { name: values.get("name"), source, checks: lines(values, "checks") });
  location.hash = `#/projects/${name}`;
}

const addDialog = () =>
  formDialog("Add a project", "Add", add, [
    field("Name", "name", { required: true, hint: "Short, since you will type it on a phone." }),
    field("Folder or git URL", "source", { required: true, hint: "A folder starts with / or ~. A URL is cloned." }),
    checksField([]),
  ]);

function row({ name, dir, url, members, chats }) {
  const content = [h("strong", name), h("p.clipped", url ?? dir), meta(count(members.length, "member"), count(chats.length, "chat"))];
  return rowLink(`#/projects/${name}`, content);
}

function view(projects) {
  const help = can("admin") ? "Add a repository to start sessions in it, search its code and share it with a team." : "Ask an admin to add you to one.";
  return [
    heading("Projects", { actions: can("admin") && button("Add project", addDialog, { class: "primary" }) }),
    h("div.card.rows", projects.length ? projects.map(row) : empty("projects", "No projects yet", help)),
  ];
}

export const projectsPage = () => ({ title: "Projects", section: "projects", load: () => call("projects"), view });

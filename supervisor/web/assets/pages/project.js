// One project: searching its code, and who and which chats may use it.

import { call } from "../api.js";
import { h } from "../dom.js";
import { chatName, count } from "../format.js";
import { button, choice, field, formDialog, lines, text, VERBATIM, whenPaused } from "../parts/controls.js";
import { confirm, toast } from "../parts/feedback.js";
import { card, empty, facts, heading, notice } from "../parts/layout.js";
import { can, redraw, state } from "../state.js";
import { checksField } from "./projects.js";
import { newSession } from "./sessions.js";

function hitView({ path, first_line, last_line, snippet }) {
  const title = h("summary", h("code.grow", path), h("span.muted", `${first_line}–${last_line}`));
  return h("details.file", { open: true }, title, h("pre", { tabindex: "0" }, snippet));
}

/** Returns the view of a card that searches as the user types. */
function search(name) {
  let results = null;
  let latest;
  const show = ({ hits, caveat }) => [
    caveat && notice("warn", caveat),
    hits.length ? hits.map(hitView) : empty("search", "Nothing found", "Try other words, or re-index."),
  ];
  const oninput = whenPaused(async ({ value }) => {
    const query = value.trim();
    const asked = (latest = query && call("search_project", { name, query }).then(show, (error) => notice("bad", error.message)));
    const found = await asked;
    if (asked === latest) results = found;
    redraw();
  });
  const index = async () => {
    const { files, changed } = await call("index_project", { name }).finally(() => state.indexing.delete(name));
    toast(`Indexed ${count(files, "file")}, ${changed} changed`);
  };
  return () => {
    const { done, total } = state.indexing.get(name) ?? {};
    return card(
      ["Search", can("admin") && button("Re-index", index, { class: "quiet" })],
      h("input", { type: "search", "aria-label": "Search the code", placeholder: "A name, or what the code does", oninput, ...VERBATIM }),
      done < total && h("progress", { value: done, max: total, "aria-label": "Indexing" }),
      results,
    );
  };
}

function edit({ name, default_branch, checks }) {
  const save = (values) => call("edit_project", { name, default_branch: text(values, "branch") ?? "", checks: lines(values, "checks") });
  const branch = field("Default branch", "branch", { value: default_branch, hint: "Empty means the remote’s own default." });
  return formDialog(`Edit ${name}`, "Save", save, [branch, checksField(checks)]);
}

async function editMembers({ name, members }) {
  const users = (await call("users")).filter((user) => user.role !== "admin" || members.includes(user.name));
  const boxes = users.map((user) => choice("checkbox", "member", user.name, user.name, { hint: user.role, checked: members.includes(user.name) }));
  const none = h("p", "There is nobody to add. ", h("a", { href: "#/users" }, "Add a user"), " first.");
  const save = (values) => call("edit_project", { name, members: values.getAll("member") });
  await formDialog(`Members of ${name}`, "Save", save, boxes.length ? h("fieldset", boxes) : none);
}

function editChats({ name, chats }) {
  const known = ["own", ...chats.filter((chat) => chat !== "own")];
  const boxes = known.map((chat, index) => choice("checkbox", "chat", index, chatName(chat), { checked: chats.includes(chat) }));
  const save = (values) => {
    const added = text(values, "added");
    const kept = values.getAll("chat").map((index) => known[index]);
    if (added) kept.push(added.endsWith("@g.us") ? { group: added.slice(0, -"@g.us".length) } : { direct: added });
    return call("edit_project", { name, chats: kept });
  };
  const hint = `A number, or a group’s address ending in @g.us. Or send “/ccr join ${name}” in the chat itself.`;
  return formDialog(`Chats of ${name}`, "Save", save, [h("fieldset", boxes), field("Add a chat", "added", { hint })]);
}

async function remove({ name, dir }) {
  if (!(await confirm(`Remove ${name}?`, h("p", "ccr forgets the project. Its files stay in ", h("code", dir), "."), "Remove"))) return;
  await call("remove_project", { name });
  location.hash = "#/projects";
}

function about(project) {
  const editor = (label, task) => can("admin") && button("Edit", () => task(project), { class: "quiet", "aria-label": label });
  const chips = (names, none) => (names.length ? h("ul.chips", names.map((name) => h("li", name))) : h("p.muted", none));
  return h(
    "div.columns",
    card(
      ["Details", editor("Edit details", edit)],
      facts({
        Folder: h("code", project.dir),
        Remote: project.url && h("code", project.url),
        Branch: project.default_branch ?? "The remote’s default",
        Checks: project.checks.length ? h("code.lines", project.checks.join("\n")) : "None",
      }),
    ),
    h(
      "div.stack",
      card(["Members", editor("Edit members", editMembers)], chips(project.members, "Only admins can use it.")),
      card(["Chats", editor("Edit chats", editChats)], chips(project.chats.map(chatName), "No chats yet.")),
    ),
  );
}

export function projectPage(name) {
  const searchView = search(name);
  const view = (projects) => {
    const project = projects.find((candidate) => candidate.name === name);
    const actions = project && can("developer") && button("New session", () => newSession(name), { class: "primary" });
    return [
      heading(name, { back: "#/projects", actions }),
      project
        ? [searchView(), about(project), can("admin") && h("div.actions", button("Remove project", () => remove(project), { class: "danger" }))]
        : empty("projects", "No such project", "It was removed, or you are not a member."),
    ];
  };
  return { title: name, section: "projects", load: () => call("projects"), view };
}

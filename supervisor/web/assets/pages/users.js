// Who may use ccr, and inviting them to the dashboard.

import { call } from "../api.js";
import { h } from "../dom.js";
import { capital, until } from "../format.js";
import { button, choice, field, formDialog, text } from "../parts/controls.js";
import { confirm, dialog } from "../parts/feedback.js";
import { badge, empty, heading, meta, notice } from "../parts/layout.js";

const ROLES = {
  viewer: "Reads the sessions of their projects.",
  developer: "Starts and steers tasks in their projects, and may deny.",
  admin: "Everything, and alone may allow.",
};

function edit(user, users) {
  const save = (values) => {
    const name = values.get("name").trim().toLowerCase();
    // The same request changes a user, which adding must not do by accident.
    if (!user && users.some((other) => other.name === name)) throw new Error(`There is already a user named ${name}.`);
    return call("add_user", { name, phone: text(values, "phone"), role: values.get("role") });
  };
  const role = ([name, hint]) => choice("radio", "role", name, capital(name), { hint, checked: name === (user?.role ?? "developer") });
  return formDialog(user ? `Edit ${user.name}` : "Add a user", "Save", save, [
    field("Name", "name", { required: true, value: user?.name, readonly: Boolean(user) }),
    field("WhatsApp number", "phone", { type: "tel", value: user?.phone, hint: "Optional. With its country code." }),
    h("fieldset", h("legend", "Role"), Object.entries(ROLES).map(role)),
  ]);
}

async function invite(user) {
  const { url, expires_at } = await call("web_link", { user });
  const local = /^(127\.|\[::1\])/.test(new URL(url).host);
  let label = "Copy";
  const copy = async () => {
    await navigator.clipboard.writeText(url);
    label = "Copied";
  };
  await dialog(`Sign-in link for ${user}`, (close) => [
    h("p", `It works once, within ${until(expires_at)}. Whoever opens it is signed in as ${user}, so send it privately.`),
    local && notice("warn", "This address works only on ccr’s machine. For anyone elsewhere, set up a tunnel or proxy, and `web.public_url`."),
    h("input.code", { readonly: true, value: url, "aria-label": "Sign-in link", onfocus: ({ target }) => target.select() }),
    h("div.actions", h("button", { onclick: () => close() }, "Close"), navigator.clipboard && button(label, copy, { key: "copy", class: "primary" })),
  ]);
}

async function remove(name) {
  const warning = h("p", "They lose the dashboard, and their messages get no answer.");
  if (await confirm(`Remove ${name}?`, warning, "Remove")) await call("remove_user", { name });
}

function row(user) {
  const { name, phone, role, has_password, projects } = user;
  const access = role === "admin" ? "all projects" : projects.join(", ") || h("a", { href: "#/projects" }, "in no project yet");
  return h(
    "div.row.wrapping",
    { key: name, "data-user": name },
    h("div.grow", h("p", h("strong", name), " ", badge(role)), meta(phone, access, !has_password && "no password")),
    h(
      "div.actions",
      button("Sign-in link", () => invite(name)),
      name !== "owner" && [button("Edit", () => edit(user)), button("Remove", () => remove(name), { class: "danger" })],
    ),
  );
}

function view(users) {
  const alone = empty("users", "Only you so far", "Add a teammate’s number, then make them a member of a project.");
  return [
    heading("Users", { actions: button("Add user", () => edit(null, users), { class: "primary" }) }),
    h("div.card.rows", users.map(row), users.length < 2 && alone),
  ];
}

export const usersPage = () => ({ title: "Users", section: "users", role: "admin", load: () => call("users"), view });

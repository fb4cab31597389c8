// The user's own role and password, and signing out.

import { call } from "../api.js";
import { h } from "../dom.js";
import { button, field, form, submit } from "../parts/controls.js";
import { toast } from "../parts/feedback.js";
import { badge, card, facts, heading } from "../parts/layout.js";
import { can, forgetUser, state } from "../state.js";

const SHORTEST_PASSWORD = 10;

async function setPassword(values, element) {
  if (values.get("password") !== values.get("again")) throw new Error("The two passwords differ.");
  await call("set_password", { password: values.get("password") });
  element.reset();
  toast("Password saved");
}

async function signOut() {
  // This device forgets the token even if ccrd cannot be told.
  await call("sign_out").catch(() => {});
  forgetUser();
  sessionStorage.clear();
  location.replace(location.pathname);
}

function view() {
  const { name, role, phone, projects, has_password } = state.user;
  const secret = { type: "password", required: true, minlength: SHORTEST_PASSWORD, autocomplete: "new-password" };
  return [
    heading("Account", { actions: button("Sign out", signOut) }),
    h(
      "div.columns",
      card(
        has_password ? "Change your password" : "Set a password",
        form(
          "Password",
          setPassword,
          field("User name", "user", { value: name, readonly: true, autocomplete: "username" }),
          field("New password", "password", { ...secret, hint: `At least ${SHORTEST_PASSWORD} characters.` }),
          field("New password again", "again", secret),
          h("div.actions", submit("Save password")),
        ),
      ),
      card("Access", facts({ Role: badge(role), WhatsApp: phone, Projects: can("admin") ? "All" : projects.join(", ") || "None yet" })),
    ),
  ];
}

export const accountPage = () => ({ title: "Account", section: "account", view });

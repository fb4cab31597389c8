// Signing in, by a one-time link or a password.

import { call, token } from "../api.js";
import { h } from "../dom.js";
import { follow } from "../live.js";
import { field, form, submit } from "../parts/controls.js";
import { logo } from "../parts/icons.js";
import { notice } from "../parts/layout.js";
import { refresh, state } from "../state.js";

export async function signIn(credential) {
  state.signInProblem = null;
  const { token: secret } = await call("sign_in", { credential });
  token.set(secret);
  follow();
}

async function withPassword(values) {
  await signIn({ password: { user: values.get("user"), password: values.get("password") } });
  await refresh();
}

export function signInView() {
  return h(
    "main.alone",
    { key: "sign-in" },
    logo(),
    h("h1", "Sign in to ccr"),
    state.signInProblem && notice("bad", state.signInProblem),
    h(
      "div.card",
      form(
        "Sign in",
        withPassword,
        field("User name", "user", { required: true, autocomplete: "username", hint: "For the owner, this is “owner”." }),
        field("Password", "password", { type: "password", required: true, autocomplete: "current-password" }),
        submit("Sign in"),
      ),
    ),
    h("p.muted", "No password yet? Run ", h("code", "ccrctl web"), " on the machine for a one-time link, or ask an admin to invite you."),
  );
}

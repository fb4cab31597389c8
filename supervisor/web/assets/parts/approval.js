// An action, plan or question that waits for a person, with the answers that the user's role may give.

import { call } from "../api.js";
import { h } from "../dom.js";
import { ago, capital, exact, until } from "../format.js";
import { can, redraw } from "../state.js";
import { button, choice, field, form, formDialog, submit, text, textField } from "./controls.js";
import { confirm, toast } from "./feedback.js";
import { meta, notice } from "./layout.js";
import { markdown } from "./markdown.js";

/** After the list shifts, a tap that was meant for one card could land on another. */
const SETTLING_TIME = 700;

let shown = "";
let settling = null;

export function approvalList(approvals) {
  const ids = approvals.map(({ id }) => id).join();
  if (ids !== shown) {
    shown = ids;
    clearTimeout(settling);
    settling = setTimeout(() => {
      settling = null;
      redraw();
    }, SETTLING_TIME);
  }
  return approvals.map(approvalCard);
}

function approvalCard(approval) {
  const { id, kind, who, session, asked_at, expires_at } = approval;
  const [wish, body] = { action: actionParts, plan: planParts, questions: questionParts }[kind](approval);
  return h(
    "article.card.approval",
    { key: id, "data-approval": id, "aria-label": `Request ${id}`, class: approval.reversible === false && "final" },
    h("div", h("h2", session ? h("a", { href: `#/sessions/${session}` }, who) : who, ` ${wish}`),
      meta(h("code", id), ago(asked_at), `expires in ${until(expires_at)}`)),
    body,
  );
}

const command = (action) => h("pre.command", exact(action));

function actionParts(approval) {
  const { action, verb, reason, consequences, reversible } = approval;
  const body = [
    command(action),
    h("p", exact(capital(reason))),
    consequences.length > 0 && h("ul.consequences", consequences.map((consequence) => h("li", exact(consequence)))),
    !reversible && notice("bad", "This cannot be undone."),
    verdicts(approval),
  ];
  return [`wants to ${exact(verb)}`, body];
}

/** A plan is answered, not allowed, so it needs no admin. Its first choice is to go ahead. */
function planParts(approval) {
  const { id, action } = approval;
  const goAhead = async () => {
    await call("answer", { id, text: "1" });
    toast(`Answered ${id}`);
  };
  const controls = [denyButton(approval), button("Go ahead", goAhead, { class: "primary", disabled: settling != null })];
  return ["has a plan", [markdown(action), can("developer") && h("div.actions.verdicts", controls)]];
}

function verdicts(approval) {
  const { id, session, action, reversible } = approval;
  const allow = (always) => async () => {
    const warning = [
      command(action),
      always && h("p", "This exact action will run without asking for the rest of the session."),
      !reversible && h("p", "This cannot be undone."),
    ];
    if ((always || !reversible) && !(await confirm(`Allow ${id}?`, warning, "Allow"))) return;
    await call("allow", { session, id, always });
    toast(`Allowed ${id}`);
  };
  const disabled = settling != null;
  return [
    !can("admin") && h("p.muted", "Only an admin can allow this."),
    can("developer") && h(
      "div.actions.verdicts",
      can("admin") && reversible && session && button("Always allow", allow(true), { class: "quiet", disabled }),
      denyButton(approval),
      can("admin") && button("Allow", allow(false), { class: "primary", disabled }),
    ),
  ];
}

function denyButton({ id, session }) {
  const deny = async (values) => {
    await call("deny", { session, id, reason: text(values, "reason") });
    toast(`Denied ${id}`);
  };
  const reason = textField("What should it do instead?", "reason", { hint: "Optional. The agent reads this." });
  return button("Deny", () => formDialog(`Deny ${id}?`, "Deny", deny, reason));
}

function questionParts(approval) {
  const { id, questions } = approval;
  let number = 0;
  const groups = questions.map(({ text: asked, choices, several }, index) =>
    h(
      "fieldset",
      { disabled: !can("developer") },
      h("legend", asked),
      choices.map(({ label, description }) => choice(several ? "checkbox" : "radio", `q${index}`, ++number, label, { hint: description })),
    ),
  );
  const answer = async (values) => {
    const picks = questions.map((_, index) => values.getAll(`q${index}`));
    const own = text(values, "own");
    if (!own && picks.some((picked) => !picked.length)) throw new Error("Answer each question, or write your own answer.");
    const labels = questions.flatMap(({ choices }) => choices.map(({ label }) => label));
    // An answer is either numbers or words, so choices that come with words go by their labels.
    const words = own ? [...picks.flat().map((picked) => labels[picked - 1]), own].join("; ") : picks.flat().join(" ");
    await call("answer", { id, text: words });
    toast(`Answered ${id}`);
  };
  const controls = [field("Or in your own words", "own", { autocapitalize: null, autocorrect: null, spellcheck: null }), h("div.actions.verdicts", denyButton(approval), submit("Answer"))];
  return ["has a question", form(`Answer ${id}`, answer, groups, can("developer") && controls)];
}

// Everything that waits for a person.

import { h } from "../dom.js";
import { approvalList } from "../parts/approval.js";
import { empty, heading } from "../parts/layout.js";
import { state } from "../state.js";

function view() {
  const { approvals } = state.status;
  const help = "When an agent wants to do something risky, or has a question, it waits here for an answer.";
  return [
    heading("Approvals"),
    approvalList(approvals),
    !approvals.length && h("div.card", empty("approvals", "Nothing is waiting", help)),
  ];
}

export const approvalsPage = () => ({ title: "Approvals", section: "approvals", view });

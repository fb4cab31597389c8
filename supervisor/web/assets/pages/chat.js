// The conversation with one session: its prompts, its answers and what it is doing now.

import { call } from "../api.js";
import { h } from "../dom.js";
import { ago, count } from "../format.js";
import { approvalList } from "../parts/approval.js";
import { form, moreButton } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { empty, meta } from "../parts/layout.js";
import { sessionHeader, sessionNamed } from "../parts/session.js";
import { cost, outcome, pullRequest, stepList, taskFeed, took } from "../parts/task.js";
import { can, state } from "../state.js";

const STEPS_SHOWN = 4;

function exchange(task, steps) {
  const progress = task.state === "queued" ? "Queued" : sessionNamed(task.session)?.state === "waiting" ? "Waiting for an answer" : "Working";
  const details = h("a", { href: `#/tasks/${task.id}` }, steps?.length ? count(steps.length, "step") : "Details");
  return h(
    "article.exchange",
    { key: task.id, "data-task": task.id, "data-state": task.state },
    task.prompt && h("div.said", h("p.prompt", task.prompt), meta(task.by ?? "ccr", ago(task.created_at))),
    h(
      "div.answer",
      outcome(task) ?? [h("p.progress", progress), steps && stepList(steps, STEPS_SHOWN)],
      meta(took(task), cost(task), pullRequest(task), details),
    ),
  );
}

function composer(session) {
  const draft = `ccr.draft.${session}`;
  const send = async (values, element) => {
    const text = values.get("message");
    if (!text.trim()) return;
    await call("say", { session, text });
    // Whatever was typed while it was being sent stays.
    const box = element.elements.message;
    if (box.value.startsWith(text)) box.value = box.value.slice(text.length);
    sessionStorage.setItem(draft, box.value);
    scrollTo(0, document.scrollingElement.scrollHeight);
  };
  // A phone has no Shift+Enter, so there Enter starts a line.
  const onkeydown = (event) => {
    const sends = event.ctrlKey || event.metaKey || (!event.shiftKey && !matchMedia("(pointer: coarse)").matches);
    if (event.key !== "Enter" || event.isComposing || !sends) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  };
  const box = h("textarea", {
    name: "message",
    rows: 1,
    "aria-label": "Message",
    placeholder: `Message ${session}`,
    onkeydown,
    oninput: ({ target }) => sessionStorage.setItem(draft, target.value),
    mounted: (element) => (element.value = sessionStorage.getItem(draft) ?? ""),
  });
  const button = h("button.primary.round", { type: "submit", "aria-label": "Send", "data-action": "send" }, icon("send"));
  return h("div.dock", form("Composer", send, h("div.compose", box, button)));
}

export function chatPage(id) {
  const feed = taskFeed(id);
  const load = async () => {
    await feed.refresh();
    const running = feed.items.filter((task) => task.state === "running");
    const details = await Promise.all(running.map((task) => call("task", { id: task.id })));
    return new Map(details.map(({ task, steps }) => [task.id, steps]));
  };
  const help = can("developer") ? "Tell the agent what to do. Prompts from WhatsApp show here too." : "Prompts and answers will show here.";
  const view = (steps) => [
    sessionHeader(id, "Chat"),
    h(
      "div.conversation.grow",
      { role: "log", "aria-label": "Conversation" },
      moreButton(feed, "Show earlier"),
      feed.items.toReversed().map((task) => exchange(task, steps.get(task.id))),
      !feed.items.length && empty("sessions", "No messages yet", help),
      approvalList(state.status.approvals.filter(({ session }) => session === id)),
    ),
    can("developer") && composer(id),
  ];
  return { title: id, section: "sessions", followsEnd: true, load, view };
}

// One prompt and what came of it.

import { call } from "../api.js";
import { h } from "../dom.js";
import { ago } from "../format.js";
import { changes } from "../parts/changes.js";
import { badge, card, heading, meta } from "../parts/layout.js";
import { cost, outcome, pullRequest, stepList, took } from "../parts/task.js";

export function taskPage(id) {
  let changesView;
  const view = ({ task, steps }) => {
    const chat = `#/sessions/${task.session}`;
    const answer = outcome(task);
    changesView ??= changes(task.session);
    return [
      heading(`Task ${task.id}`, { back: chat, beside: badge(task.state) }),
      card(
        "Prompt",
        h("p.lines", task.prompt || "The agent began this by itself."),
        meta(h("a", { href: chat }, task.session), task.project, task.by, ago(task.created_at), took(task), cost(task), pullRequest(task)),
      ),
      answer && card("Answer", answer),
      card("Steps", stepList(steps) || h("p.muted", "No tool calls so far.")),
      changesView(),
    ];
  };
  return { title: `Task ${id}`, section: "sessions", load: () => call("task", { id: Number(id) }), view };
}

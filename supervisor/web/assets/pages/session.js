// The tabs beside a session's chat: its tasks, its changes and its log.

import { h } from "../dom.js";
import { ago } from "../format.js";
import { changes } from "../parts/changes.js";
import { moreButton } from "../parts/controls.js";
import { badge, empty, meta, rowLink } from "../parts/layout.js";
import { logPage } from "../parts/log.js";
import { sessionHeader } from "../parts/session.js";
import { cost, taskFeed, took } from "../parts/task.js";

const tab = (id, name, page) => ({ title: `${name} of ${id}`, section: "sessions", ...page });

function taskRow(task) {
  const content = [
    h("p.clipped", task.prompt || "Begun by the agent"),
    meta(`#${task.id}`, task.by, ago(task.created_at), took(task), cost(task), task.pull_request && "pull request"),
  ];
  return rowLink(`#/tasks/${task.id}`, content, badge(task.state));
}

export function tasksPage(id) {
  const feed = taskFeed(id);
  const none = empty("audit", "No tasks yet", "Each prompt becomes a task, with its steps and cost.");
  const view = () => [
    sessionHeader(id, "Tasks"),
    h("div.card.rows", feed.items.length ? feed.items.map(taskRow) : none),
    moreButton(feed, "Show older"),
  ];
  return tab(id, "Tasks", { load: () => feed.refresh(), view });
}

export function changesPage(id) {
  const view = changes(id);
  return tab(id, "Changes", { view: () => [sessionHeader(id, "Changes"), view()] });
}

export const sessionLogPage = (id) => tab(id, "Log", logPage({ session: id }, () => sessionHeader(id, "Log")));

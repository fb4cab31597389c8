// The parts of a task that both its chat and its own page show.

import { call } from "../api.js";
import { h } from "../dom.js";
import { Feed } from "../feed.js";
import { dollars, exact, exactClock, span } from "../format.js";
import { badge, notice, outsideLink } from "./layout.js";
import { markdown } from "./markdown.js";

const UNFINISHED = {
  failed: ["bad", "This failed."],
  uncertain: ["warn", "This was cut off, so some of it may have run. It will not be run again."],
  cancelled: ["info", "This was dropped before the agent saw it."],
};

export function taskFeed(session) {
  return new Feed(async (before) => {
    const { tasks, next } = await call("tasks", { session, before });
    return { items: tasks, next };
  });
}

export function outcome({ state, answer }) {
  if (state === "done") return answer ? markdown(answer) : h("p.muted", "Done, with nothing to say.");
  if (!UNFINISHED[state]) return null;
  const [tone, words] = UNFINISHED[state];
  return notice(tone, [words, answer && `\n${answer}`]);
}

export const took = ({ created_at, ended_at }) => ended_at && span(ended_at - created_at);
export const cost = ({ cost_usd }) => dollars(cost_usd);
export const pullRequest = ({ pull_request }) => pull_request && outsideLink(pull_request, "Pull request");

/** Oldest first, and only the last `most`. */
export function stepList(steps, most = Infinity) {
  const row = ({ id, at, text, outcome: verdict }) =>
    h("li", { key: id }, h("time", exactClock(at)), h("code.grow", exact(text)), verdict && badge(verdict));
  return steps.length > 0 && h("ol.steps", steps.toSorted((a, b) => a.id - b.id).slice(-most).map(row));
}

// The last 24 hours as one bar for each subject, with its uptime and outages.

import { h } from "../dom.js";
import { clock, count, span } from "../format.js";

const WIDTH = 1000;
/** Keeps a restart of a second visible. */
const NARROWEST = 4;
/** Coming up within this time after being off is no outage. */
const START_UP = 15_000;
const WORDS = { up: "Up", down: "Down", off: "Stopped or restarted" };

const nameOf = (subject) => ({ daemon: "Supervisor", link: "WhatsApp" })[subject] ?? subject.session;

/** The stretches of one subject. While the supervisor is not up, whatever should be up shares its condition. */
function stretches(marks, subject, from, to) {
  const key = JSON.stringify(subject);
  const found = [];
  let [daemon, own] = ["up", null];
  for (const mark of marks) {
    const isOwn = JSON.stringify(mark.subject) === key;
    if (isOwn) own = mark.condition;
    else if (mark.subject === "daemon") daemon = mark.condition;
    const condition = own === "off" || daemon === "up" ? own : daemon;
    if (!own || condition === found.at(-1)?.condition) continue;
    const start = Math.max(mark.at, from);
    if (found.length) found.at(-1).end = start;
    found.push({ condition, start, end: to });
  }
  const starting = ({ condition, start, end }, index) =>
    condition === "down" && end - start < START_UP && (found[index - 1]?.condition ?? "off") === "off";
  return found.filter((part, index) => part.end > from && !starting(part, index));
}

function summary(parts) {
  const of = (wanted) => parts.filter(({ condition }) => condition === wanted);
  const [up, down] = ["up", "down"].map((wanted) => of(wanted).reduce((sum, { start, end }) => sum + end - start, 0));
  if (!up && !down) return "off";
  if (!of("down").length) return "100% up";
  const share = Math.min(99.9, Math.floor((1000 * up) / (up + down)) / 10);
  return `${share}% up · ${count(of("down").length, "outage")}, ${span(Math.max(down, 1000))}`;
}

function lane(subject, parts, from, to) {
  const x = (at) => (WIDTH * (at - from)) / (to - from);
  const bar = ({ condition, start, end }) => {
    const width = Math.max(x(end) - x(start), NARROWEST);
    const title = h("title", `${WORDS[condition]} from ${clock(start)} for ${span(end - start)}`);
    return h("rect", { class: condition, x: Math.min(x(start), WIDTH - width), width, height: 1 }, title);
  };
  const outagesLast = ["up", "off", "down"].flatMap((wanted) => parts.filter(({ condition }) => condition === wanted));
  return h(
    "div.lane",
    h("strong", nameOf(subject)),
    h("span.muted", summary(parts)),
    h("svg", { viewBox: `0 0 ${WIDTH} 1`, preserveAspectRatio: "none", "aria-hidden": "true" }, outagesLast.map(bar)),
  );
}

export function timeline({ from, to, marks }) {
  const sessions = [...new Set(marks.map(({ subject }) => subject.session).filter(Boolean))].sort();
  const lanes = ["daemon", "link", ...sessions.map((session) => ({ session }))].map((subject) => {
    const parts = stretches(marks, subject, from, to);
    return parts.length > 0 && lane(subject, parts, from, to);
  });
  if (!lanes.some(Boolean)) return h("p.muted", "Nothing has been recorded yet.");
  const ticks = [0, 1, 2].map((third) => clock(from + ((to - from) * third) / 3));
  return [
    lanes,
    h("p.axis", { "aria-hidden": "true" }, [...ticks, "now"].map((tick) => h("span", tick))),
    h("p.legend", Object.entries(WORDS).map(([condition, words]) => h("span", { class: condition }, words))),
  ];
}

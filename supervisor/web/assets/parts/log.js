// The end of a log, kept fresh by asking, since new lines are not announced.

import { call } from "../api.js";
import { h } from "../dom.js";
import { day, exactClock } from "../format.js";
import { redraw } from "../state.js";
import { VERBATIM } from "./controls.js";
import { empty } from "./layout.js";

const LINES = 500;

/** The parts of a page that shows `log` under `header()`. */
export function logPage(log, header) {
  let wanted = "";
  const oninput = ({ target }) => {
    wanted = target.value.trim().toLowerCase();
    redraw();
  };
  const view = (lines) => {
    const repeats = new Map();
    const row = ({ at, text }) => {
      repeats.set(at, (repeats.get(at) ?? 0) + 1);
      return h("p", { key: `${at} ${repeats.get(at)}` }, h("time", { title: day(at) }, exactClock(at)), h("span", text));
    };
    const rows = lines.filter(({ text }) => text.toLowerCase().includes(wanted)).map(row);
    const nothing = empty("logs", lines.length ? "No line matches" : "Nothing logged yet", `The last ${LINES} lines show here as they are written.`);
    return [
      header(),
      h("div.card.grow", rows.length ? h("div.log", rows) : nothing),
      h("div.dock", h("input", { type: "search", "aria-label": "Filter lines", placeholder: "Filter lines", oninput, ...VERBATIM })),
    ];
  };
  return { followsEnd: true, pollEvery: 2000, load: () => call("logs", { log, lines: LINES }), view };
}

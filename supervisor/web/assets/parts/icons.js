// Line icons on a grid of 24.

import { h } from "../dom.js";

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  account: `${circle(12, 8, 4)}M4.5 20.5c1-4 4-5.5 7.5-5.5s6.5 1.5 7.5 5.5`,
  approvals: "M12 3l7.5 3v6c0 4.5-3.5 7.5-7.5 9c-4-1.5-7.5-4.5-7.5-9V6zM9 12l2.2 2.2L15.2 10",
  audit: "M6 3h9l4 4v14H6zM9.5 11h6M9.5 14.5h6M9.5 18h3",
  back: "M14.5 6l-6 6l6 6",
  bad: `${circle(12, 12, 9)}M12 7.5v5.5M12 16.5v.01`,
  close: "M6.5 6.5l11 11M17.5 6.5l-11 11",
  diff: "M12 4v10M7 9h10M7 19h10",
  forward: "M9.5 6l6 6l-6 6",
  good: `${circle(12, 12, 9)}M8.5 12.2l2.5 2.5l4.5-5`,
  info: `${circle(12, 12, 9)}M12 11v5.5M12 7.5v.01`,
  logs: "M3.5 5h17v14h-17zM7.5 9.5l3 2.5l-3 2.5M13 15h3.5",
  more: circle(5, 12, 1) + circle(12, 12, 1) + circle(19, 12, 1),
  offline: `${circle(12, 12, 9)}M5.7 5.7l12.6 12.6`,
  overview: "M3 12h4l3-7l4 14l3-7h4",
  projects: "M3.5 5.5h6l2 2.5h9v11h-17z",
  search: `${circle(10.5, 10.5, 6.5)}M15.5 15.5l5 5`,
  send: "M12 19V5M6 11l6-6l6 6",
  sessions: "M4 5h16v11.5H10L6 20v-3.5H4z",
  settings: `M4 7h8M17 7h3M4 17h3M12 17h8${circle(14.5, 7, 2.5)}${circle(9.5, 17, 2.5)}`,
  users: `${circle(9, 8, 3.5)}M2.5 20c.8-3.5 3.5-5 6.5-5s5.7 1.5 6.5 5M16 4.8a3.5 3.5 0 0 1 0 6.4M18.5 15.5c1.5.8 2.5 2.3 3 4.5`,
  warn: "M12 4l9.5 16h-19zM12 10.5v4M12 17.3v.01",
};

export const icon = (name) => h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: PATHS[name] }));
export const logo = () => h("img.logo", { src: "icon.svg", alt: "" });

// The supervisor's own log.

import { h } from "../dom.js";
import { heading } from "../parts/layout.js";
import { logPage } from "../parts/log.js";

const header = () => h("div.pinned", heading("Supervisor log"));

export const logsPage = () => ({ title: "Log", section: "logs", role: "admin", ...logPage("supervisor", header) });

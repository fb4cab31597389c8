// Which page an address names. A page is `{ title, section, load, view }`: `view` draws whatever `load` last gave it.

import { h } from "./dom.js";
import { accountPage } from "./pages/account.js";
import { approvalsPage } from "./pages/approvals.js";
import { auditPage } from "./pages/audit.js";
import { chatPage } from "./pages/chat.js";
import { logsPage } from "./pages/logs.js";
import { morePage } from "./pages/more.js";
import { overviewPage } from "./pages/overview.js";
import { pairPage } from "./pages/pair.js";
import { projectPage } from "./pages/project.js";
import { projectsPage } from "./pages/projects.js";
import { changesPage, sessionLogPage, tasksPage } from "./pages/session.js";
import { sessionsPage } from "./pages/sessions.js";
import { settingsPage } from "./pages/settings.js";
import { taskPage } from "./pages/task.js";
import { usersPage } from "./pages/users.js";
import { empty, heading } from "./parts/layout.js";

const ROUTES = new Map([
  ["", overviewPage],
  ["account", accountPage],
  ["approvals", approvalsPage],
  ["audit", auditPage],
  ["logs", logsPage],
  ["more", morePage],
  ["pair", pairPage],
  ["projects", projectsPage],
  ["projects/*", projectPage],
  ["sessions", sessionsPage],
  ["sessions/*", chatPage],
  ["sessions/*/changes", changesPage],
  ["sessions/*/log", sessionLogPage],
  ["sessions/*/tasks", tasksPage],
  ["settings", settingsPage],
  ["tasks/*", taskPage],
  ["users", usersPage],
]);

const missingPage = () => ({
  title: "No such page",
  view: () => [heading("No such page"), empty("search", "Nothing lives here", h("a", { href: "#/" }, "Go to the overview"))],
});

export function pageFor(hash) {
  const parts = hash.slice(1).split("/").filter(Boolean);
  const page = ROUTES.get(parts.map((part, index) => (index === 1 ? "*" : part)).join("/")) ?? missingPage;
  // Unlike decodeURIComponent, this never throws.
  return page(new URLSearchParams(`name=${parts[1]}`).get("name"));
}

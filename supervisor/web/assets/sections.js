// The sections of the app that the user's role can use. A phone shows the primary ones in its bar.

import { can } from "./state.js";

const SECTIONS = [
  { path: "", label: "Overview", symbol: "overview", primary: true },
  { path: "sessions", label: "Sessions", symbol: "sessions", primary: true },
  { path: "approvals", label: "Approvals", symbol: "approvals", primary: true },
  { path: "projects", label: "Projects", symbol: "projects", primary: true },
  { path: "audit", label: "Audit", symbol: "audit", role: "admin", about: "Who did what, and when" },
  { path: "logs", label: "Log", symbol: "logs", role: "admin", about: "What the supervisor has been doing" },
  { path: "users", label: "Users", symbol: "users", role: "admin", about: "Numbers, roles and invitations" },
  { path: "settings", label: "Settings", symbol: "settings", role: "admin", about: "Diagnose, restart and test alerts" },
  { path: "account", label: "Account", symbol: "account", about: "Your password, and signing out" },
];

export const sections = () => SECTIONS.filter(({ role }) => can(role ?? "viewer"));

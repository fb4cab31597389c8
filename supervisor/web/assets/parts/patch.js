// A session's changes, file by file.

import { h } from "../dom.js";
import { count } from "../format.js";
import { empty } from "./layout.js";

/** Files past this many lines in all start closed, and are laid out only when opened. */
const OPEN_LINES = 1500;
const KINDS = { "+": "added", "-": "removed", "@": "hunk" };

function parse(text) {
  const [first, ...rest] = text.trimEnd().split("\n");
  const hunk = rest.findIndex((line) => line.startsWith("@@"));
  const name = first.match(/^diff --git .* "?b\/(.*?)"?$/)?.[1];
  const lines = name ? rest.slice(Math.max(hunk, 0)) : [first, ...rest];
  const total = (sign) => lines.filter((line) => line.startsWith(sign)).length;
  return { name: name ?? "Changes", lines, added: total("+"), removed: total("-") };
}

// A run of like lines is one element, which keeps a huge patch cheap.
function runs(lines) {
  const found = [];
  for (const line of lines) {
    const kind = KINDS[line[0]];
    if (!found.length || found.at(-1).kind !== kind) found.push({ kind, text: "" });
    found.at(-1).text += `${line}\n`;
  }
  return found.map(({ kind, text }) => h("span", { class: kind }, text));
}

export function patchView({ summary, patch }) {
  if (!patch.trim()) return empty("diff", "No changes", "Edits that the agent makes will show here.");
  let seen = 0;
  const files = patch.split(/^(?=diff --git )/m).map(parse);
  const view = ({ name, lines, added, removed }) =>
    h(
      "details.file",
      { open: (seen += lines.length) <= OPEN_LINES },
      h("summary", h("code.grow", name), h("span.plus", `+${added}`), h("span.minus", `−${removed}`)),
      h("pre.patch", { tabindex: "0" }, h("code", runs(lines))),
    );
  return h("div.stack", h("p.muted.lines", summary.trim() || count(files.length, "file")), files.map(view));
}

// Saves the audit log as a file.

import { call } from "./api.js";

const PAGE = 1000;
const COLUMNS = ["id", "at", "kind", "user", "session", "task", "text", "outcome"];

// A spreadsheet runs a cell that starts like a formula, and much of this text is an agent's.
function cell(value) {
  const text = String(value ?? "").replace(/^(?=\s*[=+\-@＝＋－＠]|[\t\r\n])/, "'");
  return `"${text.replaceAll('"', '""')}"`;
}

function csvLine(entry) {
  const row = { ...entry, at: new Date(entry.at).toISOString() };
  return `${COLUMNS.map((column) => cell(row[column])).join()}\r\n`;
}

export const FORMATS = {
  // Excel reads UTF-8 only after a byte order mark.
  csv: { label: "CSV, for a spreadsheet", type: "text/csv", head: `\ufeff${COLUMNS.join()}\r\n`, line: csvLine },
  jsonl: { label: "JSON lines, exact", type: "application/jsonl", head: "", line: (entry) => `${JSON.stringify(entry)}\n` },
};

/** Returns how many entries it saved, or nothing if `signal` stopped it. */
export async function exportAudit(filter, format, signal) {
  const { type, head, line } = FORMATS[format];
  const parts = [head];
  let [saved, before] = [0, null];
  do {
    const { entries, next } = await call("audit", { filter: { ...filter, before, limit: PAGE } });
    if (signal.aborted) return null;
    // A browser may keep blobs on disk, where strings would fill its memory.
    parts.push(new Blob(entries.map(line)));
    saved += entries.length;
    before = next;
  } while (before != null);
  const href = URL.createObjectURL(new Blob(parts, { type }));
  const download = `ccr-audit-${new Date().toISOString().slice(0, 10)}.${format}`;
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return saved;
}

// The common parts of an agent's Markdown. Whatever is not recognised, HTML included, stays text.

import { h } from "../dom.js";
import { outsideLink } from "./layout.js";

const FENCE = /^\s*(`{3,}|~{3,})(?!.*`)/;
const ITEM = /^(\s*)([-*+]|\d{1,9}[.)]) +(.*)/;
const TABLE_RULE = /^\|[ :|-]+$/;
// Each alternative stops at the next opener, so a text full of unclosed ones is still read in linear time.
const INLINE = /`([^`\n]+)`|\*\*([^*\n]+)\*\*|(?<!\S)\*(\p{L}[^*\n]*)(?<=[\p{L}\d.!?])\*(?![\w*])|\[([^[\]\n]+)\]\((https:\/\/[^\s()[\]]+)\)|(https:\/\/[^\s<>`]*[^\s<>`.,;:!?'")*\]])/gu;

function inline(text) {
  const parts = [];
  let done = 0;
  for (const match of text.matchAll(INLINE)) {
    const [whole, code, bold, stressed, label, target, bare] = match;
    parts.push(text.slice(done, match.index));
    if (code) parts.push(h("code", code));
    else if (bold) parts.push(h("strong", inline(bold)));
    else if (stressed) parts.push(h("em", inline(stressed)));
    // A label can claim anything, and a phone has no hover, so the real host is shown too.
    else if (label && URL.canParse(target)) parts.push(outsideLink(target, label), h("small", ` (${new URL(target).host})`));
    else parts.push(bare ? outsideLink(bare, bare) : whole);
    done = match.index + whole.length;
  }
  return [parts, text.slice(done)];
}

function table([head, , ...rows]) {
  const cells = (line) => line.trim().replace(/^\||\|$/g, "").split(/(?<!\\)\|/);
  const row = (tag, line) => h("tr", cells(line).map((cell) => h(tag, inline(cell.trim().replaceAll("\\|", "|")))));
  return h("div.wide", h("table", h("thead", row("th", head)), h("tbody", rows.map((line) => row("td", line)))));
}

function item(line) {
  const [, indent, marker, words] = line.match(ITEM);
  return h("li", { class: indent && "nested" }, h("span.marker", marker.length > 1 ? marker : "•"), h("span", inline(words)));
}

export function markdown(text) {
  const lines = text.split(/\r?\n/);
  const blocks = [];
  let at = 0;
  const takeWhile = (belongs) => {
    const start = at;
    while (at < lines.length && belongs(lines[at])) at++;
    return lines.slice(start, at);
  };
  while (at < lines.length) {
    const line = lines[at];
    const fence = line.match(FENCE)?.[1];
    if (fence) {
      at++;
      blocks.push(h("pre", { tabindex: "0" }, takeWhile((next) => !next.trim().startsWith(fence)).join("\n")));
      at++;
    } else if (ITEM.test(line)) blocks.push(h("ul", takeWhile((next) => ITEM.test(next)).map(item)));
    else if (line.startsWith("|") && TABLE_RULE.test(lines[at + 1])) blocks.push(table(takeWhile((next) => next.startsWith("|"))));
    else {
      at++;
      if (/^#{1,6} /.test(line)) blocks.push(h("h3", inline(line.replace(/^#+ /, ""))));
      else if (line.startsWith("> ")) blocks.push(h("blockquote", inline(line.slice(2))));
      else if (line.trim()) blocks.push(h("p", { class: lines[at - 2]?.trim() && "continued" }, inline(line)));
    }
  }
  return h("div.markdown", blocks);
}

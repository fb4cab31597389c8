// Times, amounts and untrusted text, as words.

import { h } from "./dom.js";

const CLOCK = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit" });
const SECONDS = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { weekday: "short", day: "numeric", month: "short", year: "numeric" });

export const clock = (at) => CLOCK.format(at);
export const exactClock = (at) => SECONDS.format(at);
export const day = (at) => DAY.format(at);

export function span(milliseconds) {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  const [minutes, hours, days] = [60, 3600, 86_400].map((unit) => Math.floor(seconds / unit));
  if (days) return `${days}d ${hours % 24}h`;
  if (hours) return `${hours}h ${minutes % 60}m`;
  return minutes ? `${minutes}m` : `${seconds}s`;
}

export const since = (at) => span(Date.now() - at);
export const until = (at) => span(at - Date.now());

export function ago(at) {
  const words = Date.now() - at < 60_000 ? "just now" : `${since(at)} ago`;
  return h("time", { datetime: new Date(at).toISOString(), title: `${day(at)}, ${clock(at)}` }, words);
}

export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const dollars = (amount) => amount != null && `$${amount.toFixed(amount < 0.1 ? 3 : 2)}`;
export const capital = (word) => word.charAt(0).toUpperCase() + word.slice(1).replaceAll("_", " ");

/** Spells out the characters that would hide or reorder part of a command. */
export function exact(text) {
  const spelled = (character) => `\\u{${character.codePointAt(0).toString(16)}}`;
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, spelled);
}

export const chatName = (chat) => (chat === "own" ? "Message Yourself" : (chat.direct ?? `Group ${chat.group}`));

// Talks to ccrd, and keeps the bearer token. Storage belongs to one port, which a cookie would not.

const TOKEN = "ccr.token";
/** The server sends something every 15 seconds. */
const SILENCE = 40_000;

export const token = {
  get: () => localStorage.getItem(TOKEN),
  set: (value) => localStorage.setItem(TOKEN, value),
  clear: () => localStorage.removeItem(TOKEN),
};

export class Refused extends Error {
  constructor({ refusal, message }) {
    super(message);
    this.refusal = refusal;
  }
}

export class Unreachable extends Error {
  message = "No answer from ccrd. If you asked for a change, look whether it happened before you ask again.";
}

function headers() {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  return { "Time-Zone": zone, ...(token.get() && { Authorization: `Bearer ${token.get()}` }) };
}

/** Sends one request, and returns the data of its reply. */
export async function call(verb, fields = {}) {
  const body = JSON.stringify({ verb, ...fields }, (_, value) => value?.toWellFormed?.() ?? value);
  const options = { method: "POST", headers: { ...headers(), "Content-Type": "application/json" }, body };
  const answer = await fetch("api/v1/request", options)
    .then((response) => response.json())
    .catch(() => null);
  if (answer?.reply) return answer.data;
  throw answer?.refusal ? new Refused(answer) : new Unreachable();
}

/** Calls `updated` with each event, and resolves when the stream ends for whatever reason. */
export async function watch(signal, updated) {
  const stalled = new AbortController();
  let timer;
  const heard = () => {
    clearTimeout(timer);
    timer = setTimeout(() => stalled.abort(), SILENCE);
  };
  try {
    heard();
    const response = await fetch("api/v1/events", { headers: headers(), signal: AbortSignal.any([signal, stalled.signal]) });
    if (!response.ok) return;
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let partial = "";
    for (let chunk; !(chunk = await reader.read()).done; heard()) {
      const lines = (partial + chunk.value).split("\n");
      partial = lines.pop();
      for (const line of lines) if (line.startsWith("data:")) updated(JSON.parse(line.slice("data:".length)));
    }
  } catch {
    // A broken stream is told apart from a refused one by the request that follows it.
  } finally {
    clearTimeout(timer);
  }
}

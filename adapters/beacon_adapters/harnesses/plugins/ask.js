// Written by `beacon-tui connect`, and removed by `beacon-tui disconnect`.
import { execFile } from "node:child_process";

const COMMAND = ["beacon-tui"];

// The hook's reply: `context`, `denial` and `notice`, each if there is one. Trouble gives none.
function ask(payload) {
  return new Promise((resolve) => {
    const options = { timeout: 5000, windowsHide: true };
    const child = execFile(COMMAND[0], COMMAND.slice(1), options, (_, stdout) => resolve(stdout));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(payload));
  })
    .then((stdout) => JSON.parse(stdout) ?? {})
    .catch(() => ({}));
}

const started = new Set();
const compacted = new Set();

// The payloads that are due before anything else in a session: its start, once.
function starts(session) {
  const source = compacted.delete(session) ? "compact" : started.has(session) ? "" : "startup";
  started.add(session);
  return source ? [{ hook_event_name: "SessionStart", source }] : [];
}

async function contextFor(payloads, askOne) {
  const contexts = [];
  for (const payload of payloads) contexts.push((await askOne(payload)).context);
  return contexts.filter(Boolean).join("\n\n");
}


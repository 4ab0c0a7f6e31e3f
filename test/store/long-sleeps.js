// Preloaded into the real CLI. A sleep of about a minute or more says how long it is, and ends at SIGUSR2.
import { once } from "node:events";
import { syncBuiltinESMExports } from "node:module";
import timers from "node:timers/promises";

const { setTimeout: sleep } = timers;
timers.setTimeout = (ms, value, options) => {
  if (!(ms > 30_000)) return sleep(ms, value, options);
  const woken = once(process, "SIGUSR2", options);
  process.stderr.write(`${JSON.stringify({ event: "sleep", minutes: Math.round(ms / 60_000) })}\n`);
  return woken;
};
syncBuiltinESMExports();

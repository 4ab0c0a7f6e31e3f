import { expect, test } from "vitest";
import { refusal } from "../config/support.ts";

const file = (trigger) => `version: 1
models: { default: { provider: openai-compatible, model: m, url: "http://127.0.0.1:1" } }
agents: { helper: {} }
workflows: { count: { inputs: { n: { type: integer } }, steps: [{ value: 1 }] } }
triggers:
  t: { ${trigger} }
`;
const HELP = "run: helper, prompt: Hi.";
const GITHUB = "webhook: github, secret: { env: KEY }";

test.each([
  [HELP, "must have exactly one of cron, every, at, webhook"],
  [`every: 1m, stream: s, ${HELP}`, "must have exactly one of"],
  [`cronn: x, ${HELP}`, 'unknown key "cronn" in triggers.t. Did you mean "cron"?'],
  [`cron: "* * *", ${HELP}`, 'cordon.yaml:6:14: trigger "t" has a bad pattern'],
  [`cron: "0 0 31 2 *", ${HELP}`, "has a pattern that matches no day."],
  [`cron: "2030-01-01T09:00:00", ${HELP}`, "Use `at` for that."],
  [`cron: "@daily", timezone: Berlin, ${HELP}`, "has a time zone that is not known."],
  [`every: 10ms, ${HELP}`, "must be from 1s to 366d."],
  [`every: 1m, timezone: UTC, ${HELP}`, "timezone is not for a trigger with `every`."],
  [`at: 2030-01-01T09:00:00, ${HELP}`, "must be a time with its offset"],
  [`webhook: github, ${HELP}`, "needs `secret`."],
  [`webhook: github, secret: hunter2, ${HELP}`, "secret must be a reference"],
  [`resource: "notes://a", server: notes, ${HELP}`, 'names "notes", which is no entry of mcp.'],
  [`after: cuont, ${HELP}`, 'names "cuont", which is no agent or workflow. Did you mean "count"?'],
  [`after: count, status: [], ${HELP}`, "status must not be empty."],
  [`after: count, trusted: [output], ${HELP}`, "trusted is not for a trigger with `after`."],
  [`stream: s, sensitive: false, ${HELP}`, "sensitive is not for a trigger with `stream`."],
  [`files: ., trusted: [path], ${HELP}`, "trusted is not for a trigger with `files`."],
  ["every: 1m, run: helpre", 'Did you mean "helper"?'],
  ["every: 1m, run: helper", "which needs a `prompt`."],
  ["every: 1m, run: count", 'which needs the input "n".'],
  ["every: 1m, run: count, inputs: { n: 1, m: 2 }", 'gives "m", which is no input of "count".'],
  ["every: 1m, run: count, inputs: { n: one }", 'gives an input "n" that is not valid: must be integer.'],
  [`${GITHUB}, run: helper, prompt: "\${{ paylod.a }}"`, '"paylod" is not known here. Did you mean "payload"?'],
  [`every: 1m, filter: event == 'push', ${HELP}`, '"event" is not known here.'],
  [`every: 1m, budget: { period: 1d }, ${HELP}`, "budget needs runs, tokens or cost_usd."],
  [`every: 1m, principal: "a b", ${HELP}`, "with no spaces."],
])("%s is refused", async (trigger, message) => {
  const refused = await refusal(file(trigger));
  expect(refused).toContain(message);
  expect(refused).toMatch(/^cordon\.yaml:6:\d+: /);
});

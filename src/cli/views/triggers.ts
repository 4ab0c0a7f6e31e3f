import { hearsRuns, type Trigger } from "../../config/triggers.ts";
import { showSecretRef } from "../../config/values.ts";
import { showDuration } from "../../core/duration.ts";

/** Rows for the list of grants: who can make it start what, for whom, and what it takes on trust. */
export function showTrigger(trigger: Trigger): string[][] {
  const { name, run, prompt, inputs, filter, trusted, sensitive, budget, overlap, on_ask } = trigger;
  const principal = trigger.principal ?? (hearsRuns(trigger) ? "the same principal" : `trigger:${name}`);
  const bounds = budget && [
    budget.runs !== undefined && `${budget.runs} runs`,
    budget.tokens !== undefined && `${budget.tokens} tokens`,
    budget.cost_usd !== undefined && `$${budget.cost_usd}`,
  ];
  const facts = {
    filter,
    prompt,
    inputs: Object.keys(inputs).length > 0 && JSON.stringify(inputs),
    trusts: trusted?.join(", "),
    payload: sensitive === false && "not sensitive",
    bounds: [
      bounds ? `${bounds.filter(Boolean).join(" and ")} in any ${showDuration(budget.period)}` : "no budget",
      `overlap: ${overlap}`,
      `on_ask: ${on_ask}`,
    ].join("; "),
  };
  return [
    [name, `runs ${run} for ${principal} ${showOccasion(trigger)}`],
    ...Object.entries(facts).flatMap(([title, text]) => (text ? [[`  ${title}`, text]] : [])),
  ];
}

function showOccasion(trigger: Trigger): string {
  const { name, cron, timezone = "UTC", every = 0, at, webhook, secret = [], files, match, resource, server } = trigger;
  const { after, status = ["succeeded"], stream, from, principal } = trigger;
  const whose = from?.join(", ") ?? principal ?? "anyone";
  return {
    cron: `at ${cron} in ${timezone}`,
    every: `every ${showDuration(every)}`,
    at: `at ${at}`,
    webhook: `on a ${webhook} webhook at /hooks/${name}, signed with ${secret.map(showSecretRef).join(" or ")}`,
    files: `when ${match?.join(", ") ?? "a file"} changes in ${files}`,
    resource: `when ${resource} changes on the MCP server ${server}`,
    after: `when a run of ${after?.join(", ")} for ${whose} has ${status.join(" or ")}`,
    stream: `when a run for ${whose} calls stream.${stream}`,
  }[trigger.kind];
}

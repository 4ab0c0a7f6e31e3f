import { receiverSecrets } from "../../config/monitoring.ts";
import type { Config } from "../../config/schema.ts";
import { given } from "./secrets.ts";

/** Rows for what a configuration grants: all that a server would send out by itself. */
export function showMonitoring({ notify, traces, checkpoints }: Config): string[][] {
  const rows = Object.entries(notify).map(([name, channel]) => [
    `notify.${name}`,
    (channel.url ?? "Slack") + given(receiverSecrets(channel)),
  ]);
  if (traces) {
    const content = traces.content ? ", with prompts, replies, arguments and results" : "";
    rows.push(["traces", traces.url + content + given(receiverSecrets(traces))]);
  }
  if (checkpoints) {
    const places = [checkpoints.file, checkpoints.url].filter(Boolean).join(" and ");
    rows.push(["checkpoints", places + given(receiverSecrets(checkpoints))]);
  }
  return rows;
}

/** The run object, which the command line, the library and the HTTP API all give. */
import type { RunEnded } from "../core/events.ts";
import type { Run, Usage } from "../core/run.ts";
import type { Sql } from "./database.ts";
import type { Keyring } from "./keyring.ts";
import { whyStalled } from "./routing.ts";
import { type RunRow, StoredRun } from "./run-row.ts";
import { waitsOf } from "./waits.ts";

export async function reportOf(sql: Sql, keys: Keyring, row: RunRow): Promise<Run> {
  const { id, name, principal, status, end_seq, created_at, erased_at, follows, conversation } = row;
  const run = await StoredRun.unlessErased(sql, keys, row);
  const ended = end_seq === null ? undefined : await run?.event<RunEnded>(sql, end_seq);
  const stalled = await whyStalled(sql, row);
  return {
    id,
    name,
    principal,
    status,
    output: ended?.output ?? null,
    error: ended?.error ?? null,
    waiting: run ? await waitsOf(sql, run) : [],
    usage: usageOf(JSON.parse(row.usage)),
    started_at: new Date(created_at).toISOString(),
    ...(stalled && { stalled }),
    ...(erased_at !== null && { erased_at: new Date(erased_at).toISOString() }),
    ...(follows && { follows }),
    ...(conversation && { conversation }),
    ...(ended?.held && { held: ended.held }),
  };
}

function usageOf({ turns, tool_calls, tokens, cost_usd }: Usage): Usage {
  return { turns, tool_calls, tokens, cost_usd };
}

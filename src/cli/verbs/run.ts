/** `cordon run`. */
import type { Client } from "../../client/client.ts";
import type { Declares } from "../../config/inputs.ts";
import { CordonError } from "../../core/errors.ts";
import type { Json, JsonObject } from "../../core/json.ts";
import type { Cordon } from "../../runtime/cordon.ts";
import { takesAttachments } from "../../runtime/request.ts";
import { readAttachment, readPiped, STANDARD_INPUT } from "../attach.ts";
import { attend, type ReportOptions } from "../attend.ts";
import type { Session } from "../session.ts";

interface RunFlags extends ReportOptions {
  input?: string[];
  attach?: string[];
  model?: string;
  untrusted?: string[];
  onAsk?: "wait" | "deny";
  idempotencyKey?: string;
  include?: string[];
  dryRun?: boolean;
}

export async function run(
  session: Session,
  name: string,
  prompt: string | undefined,
  flags: RunFlags,
): Promise<number> {
  const { cordon, entry } = await runnerOf(session, name);
  const { model, untrusted, onAsk, idempotencyKey, include, dryRun, attach = [], input = [] } = flags;
  const inputs = parseInputs(input, entry.inputs);
  const attachments = await Promise.all([...new Set(attach)].map(readAttachment));
  if (entry.takes_attachments && !attach.includes(STANDARD_INPUT)) {
    attachments.push(...(await readPiped(session.terminal, !prompt && input.length + attach.length === 0)));
  }
  return attend(session, cordon, flags, (signal) =>
    cordon.run(name, { prompt, inputs, attachments, model, untrusted, onAsk, idempotencyKey, include, dryRun, signal }),
  );
}

export async function runnerOf(
  session: Session,
  name: string,
): Promise<{ cordon: Cordon | Client; entry: Pick<Declares, "inputs"> & { takes_attachments?: boolean } }> {
  if (!session.server) {
    const { cordon, project } = await session.cordon(session.origin());
    const entry = project.entry(name);
    return { cordon, entry: { inputs: entry.inputs, takes_attachments: takesAttachments(entry) } };
  }
  // If it is not there, the server says why when it is asked to start it.
  const entry = (await session.call("GET /v1/catalog", {})).find((it) => it.name === name) ?? {};
  return { cordon: await session.client(), entry };
}

export function parseInputs(pairs: readonly string[], schemas: Declares["inputs"] = {}): JsonObject {
  const entries = pairs.map((pair): [string, Json] => {
    const [, key, value] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (key === undefined || value === undefined)
      throw new CordonError("usage", `--input takes KEY=VALUE, not "${pair}".`);
    return [key, schemas[key]?.type === "string" ? value : jsonOrText(value)];
  });
  return Object.fromEntries(entries);
}

export function jsonOrText(text: string): Json {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

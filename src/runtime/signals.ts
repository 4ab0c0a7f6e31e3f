import { schemaCompiler } from "../config/json-schema.ts";
import { walkAll } from "../config/workflows.ts";
import { CordonError } from "../core/errors.ts";
import { newId } from "../core/ids.ts";
import { toJson } from "../core/json.ts";
import { quoted } from "../core/printable.ts";
import { didYouMean } from "../core/suggest.ts";
import { requireSmall } from "./answers.ts";
import { localUser } from "./environment.ts";
import { frozenOf } from "./frozen.ts";
import type { Home } from "./home.ts";

interface Sent {
  name: string;
  payload: unknown;
  by?: string;
  /** Its sender may have been hijacked. */
  isUntrusted?: boolean;
}

/** Leaves a signal in a run's inbox. One that no step could take is refused, so a slip cannot fail or stall the run. */
export async function sendSignal(
  { store, redactor }: Home,
  run: string,
  { name, payload: given, by = localUser(), isUntrusted }: Sent,
): Promise<void> {
  requireSmall("A signal's payload", given);
  const payload = redactor.json(toJson(given));
  const waits = walkAll(frozenOf(await store.runs.started(run)).workflows).flatMap(({ step }) =>
    step.kind === "wait" && typeof step.wait === "object" && "signal" in step.wait ? [step.wait] : [],
  );
  const takers = waits.filter(({ signal }) => signal === name);
  if (takers.length === 0) {
    const hint = didYouMean(
      String(name),
      waits.map(({ signal }) => signal),
    );
    throw new CordonError("usage", `No step of ${run} waits for the signal ${quoted(name)}.${hint}`);
  }
  if (isUntrusted && takers.some(({ untrusted }) => !untrusted)) {
    throw new CordonError("forbidden", `The workflow trusts the signal ${name}, so it cannot come from an agent.`);
  }
  const compile = await schemaCompiler();
  const problems = takers.map(({ schema }) => schema && compile(schema)(payload));
  if (problems.every(Boolean)) throw new CordonError("usage", `The payload does not suit ${name}: ${problems[0]}.`);

  const mail = { kind: "signal", id: newId("msg"), name, payload, by, sentAt: Date.now() } as const;
  if (!(await store.runs.post(run, mail))) throw new CordonError("conflict", `${run} has ended.`);
}

/** A tool for each stream that some trigger hears. Publishing starts other runs, so it is an act. */
import { z } from "zod";
import type { Config } from "../../config/schema.ts";
import { hears } from "../../config/triggers.ts";
import { isDeeperThan, type Json } from "../../core/json.ts";
import { has } from "../../core/labels.ts";
import { showSize } from "../../core/size.ts";
import type { Tool } from "../../gate/tool.ts";
import type { Makers, ToolServices } from "../builtins.ts";
import { defineTool } from "../define.ts";

const MAX_BYTES = 2 ** 20;
const MAX_DEPTH = 32;

const data = z
  .union([z.string(), z.number(), z.boolean(), z.array(z.unknown()), z.record(z.string(), z.unknown())])
  .refine(
    (given) => !isDeeperThan(given, MAX_DEPTH) && Buffer.byteLength(JSON.stringify(given)) <= MAX_BYTES,
    `may be ${showSize(MAX_BYTES)} at most, and nested ${MAX_DEPTH} levels deep`,
  );

export function streamTools({ triggers }: Config): Makers {
  const streams = Object.values(triggers).flatMap(({ stream }) => stream ?? []);
  return Object.fromEntries(streams.map((name) => [`stream.${name}`, (services) => publisher(name, services)]));
}

function publisher(stream: string, { config, store }: ToolServices): Tool {
  return defineTool({
    name: `stream.${stream}`,
    description: `Publish a message to the stream "${stream}". Other runs take it up; you get no answer from them.`,
    input: z.strictObject({ data }),
    effect: "act",
    content: ["data"],
    returns: [],
    idempotent: true,
    timeoutMs: 60_000,
    async run({ data }, { run, caller, principal, labels, idempotencyKey }) {
      const triggers = Object.values(config.triggers).filter((it) => it.stream === stream && hears(it, principal));
      if (triggers.length === 0)
        throw new Error(`No trigger on this stream hears ${principal}. Nothing was published.`);
      const receipts = await store().deliveries.intake.add(triggers, {
        key: idempotencyKey,
        source: run,
        payload: { data: data as Json, run, caller, principal },
        sender: { principal, isSensitive: has(labels, "sensitive") },
        lineage: (await store().runs.started(run)).trigger,
      });
      if (receipts.every(({ isLooped }) => isLooped)) {
        throw new Error("This chain of triggered runs has gone as far as one may. The message starts nothing.");
      }
      return { published: true };
    },
  });
}

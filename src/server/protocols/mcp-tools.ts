/** The tools at /mcp: one for each agent and workflow, and three for runs. A configuration has no name that starts with `_`. */
import type { CallToolResult, Tool } from "@modelcontextprotocol/server";
import { z } from "zod";
import { asText, type JsonObject } from "../../core/json.ts";
import { hasEnded, type Run } from "../../core/run.ts";
import { converses, isWorkflow } from "../../runtime/roster.ts";
import { inputSchemaOf } from "./input-schema.ts";
import { parsed } from "./parsed.ts";
import type { Entry, Peer } from "./peer.ts";

/** A call that is being served. */
export interface Call {
  peer: Peer;
  idempotencyKey: string | undefined;
  /** The run once it has ended or `isNews` says so, or as it is when the time is up. */
  hold(id: string, isNews: (run: Run) => boolean): Promise<Run>;
}

export interface OfferedTool {
  definition: Tool;
  call(args: Record<string, unknown>, call: Call): Promise<Run>;
}

const run = z.string().describe("The `id` in an earlier result.");

/** Only a timer ends by itself. */
export function isHeldUp({ status, waiting }: Run): boolean {
  return status === "waiting" && waiting.some(({ kind }) => kind !== "timer");
}

export const RUN_TOOLS: readonly OfferedTool[] = [
  runTool(
    { name: "_get_run", description: "Wait for a run's result.", annotations: { readOnlyHint: true } },
    { run },
    // The caller has been told of an approval already, and would otherwise ask again and again.
    ({ run }, { peer, hold }) => hold(run, (now) => peer.questions(now).length > 0),
  ),
  runTool(
    { name: "_answer", description: "Answer a question that a run has asked, and wait for its result." },
    {
      run,
      answer: z.unknown().nonoptional().describe("Text, or a value that matches the question's schema."),
      question: z.string().optional().describe("Its id. The run's first open question by default."),
    },
    async ({ run, question, answer }, { peer, hold }) => {
      await peer.answer(await peer.get(run), question, answer);
      return hold(run, isHeldUp);
    },
  ),
  runTool({ name: "_cancel_run", description: "End a run." }, { run }, ({ run }, { peer }) => peer.cancel(run)),
];

function runTool<Shape extends z.ZodRawShape>(
  about: Omit<Tool, "inputSchema">,
  shape: Shape,
  call: (args: z.output<z.ZodObject<Shape>>, call: Call) => Promise<Run>,
): OfferedTool {
  const input = z.strictObject(shape);
  return {
    definition: { ...about, inputSchema: z.toJSONSchema(input) as Tool["inputSchema"] },
    call: (args, context) => call(parsed("arguments", input, args), context),
  };
}

/** Its inputs are its arguments, beside `prompt` and `conversation` unless inputs have those names. */
export function entryTool(name: string, entry: Entry): OfferedTool {
  const { properties, required } = inputSchemaOf(entry);
  const isAgent = !isWorkflow(entry);
  const hasInputs = Object.keys(properties).length > 0;
  const isFree = (key: string): boolean => !Object.hasOwn(properties, key);
  const prompt = z.string().describe("The whole task. It sees nothing else of your conversation.");
  const conversation = z.string().optional().describe("An id of your choice. Calls with the same id share a history.");
  const shape = {
    ...(isFree("prompt") && (isAgent || !hasInputs) && { prompt: isAgent && !hasInputs ? prompt : prompt.optional() }),
    ...(isFree("conversation") && converses(entry) && { conversation }),
  } as Record<string, z.ZodType<string | undefined>>;
  const own = z.toJSONSchema(z.object(shape));
  return {
    definition: {
      name,
      description: entry.description ?? `Run the ${isAgent ? "agent" : "workflow"} ${name}.`,
      inputSchema: {
        type: "object",
        properties: { ...properties, ...(own.properties as JsonObject) },
        required: [...required, ...(own.required ?? [])],
        additionalProperties: false,
      } as Tool["inputSchema"],
    },
    async call(args, { peer, hold, idempotencyKey }) {
      const declared = Object.fromEntries(Object.keys(properties).map((key) => [key, z.unknown().optional()]));
      parsed("arguments", z.strictObject({ ...declared, ...shape }), args);
      const inputs = Object.fromEntries(Object.entries(args).filter(([key]) => !isFree(key)));
      return hold(await peer.start(name, { ...z.object(shape).parse(args), inputs, idempotencyKey }), isHeldUp);
    },
  };
}

/** The text is for a model, and the structured content for a program. Some hosts show a model only the latter. */
export function resultOf(peer: Peer, run: Run, isMeantToEnd: boolean): CallToolResult {
  const { id, status, output, error, waiting, usage } = run;
  const next = hasEnded(status) ? undefined : nextStep(peer, run);
  const isAnswer = status === "succeeded" && !run.erased_at;
  const text = isAnswer ? asText(output) : [peer.describe(run), next].filter(Boolean).join("\n");
  return {
    content: [{ type: "text", text }],
    structuredContent: { id, status, output, error, waiting, usage, next },
    isError: hasEnded(status) && !isAnswer && !isMeantToEnd,
  };
}

function nextStep(peer: Peer, run: Run): string {
  const which = `with the run "${run.id}"`;
  if (peer.questions(run).length > 0) return `The run has asked a question. Call _answer ${which}.`;
  const why = isHeldUp(run) ? "waits for someone else" : "has not finished";
  return `The run ${why}. Do not start it again: call _get_run ${which} for its result.`;
}

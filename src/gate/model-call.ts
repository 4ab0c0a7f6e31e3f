/** The path of one model call: reserve the most that it can cost, record the intent, send, redact, settle. */
import { setTimeout as sleep } from "node:timers/promises";
import { unlessAborted, withEither } from "../core/abort.ts";
import { messageOf } from "../core/errors.ts";
import type { Charge, Delegation, ModelResult } from "../core/events.ts";
import type { ModelOutcome, ReplyPart } from "../core/messages.ts";
import type { Spend } from "../core/run.ts";
import type { Redactor } from "../secrets/redactor.ts";
import type { GateContext } from "./context.ts";
import type { Model, ModelRequest, Pricing, Tokens } from "./model.ts";
import { type Measure, Purse, spentOut } from "./purse.ts";

export interface ModelCall {
  model: Model;
  request: ModelRequest;
  /** When an earlier attempt said that this one may be made. */
  notBefore?: number;
  /** The gate fills this in. */
  path?: Delegation;
}

interface Affordable {
  output: number;
  boundBy?: Measure;
}

/** The recorded outcome, or a new one. It rejects at a limit, and when `cut` has ended the call. */
export async function completeOnce(
  gate: GateContext,
  at: string,
  call: ModelCall,
  cut?: AbortSignal,
): Promise<ModelOutcome> {
  cut?.throwIfAborted();
  const { outcome, limit, budget } = await gate.journal.once(at, call.request.digest, () =>
    perform(gate, at, call, cut),
  );
  if (limit) throw spentOut(gate, limit, budget, " in the middle of a reply");
  if ("failure" in outcome) cut?.throwIfAborted();
  return outcome;
}

async function perform(gate: GateContext, at: string, call: ModelCall, cut?: AbortSignal): Promise<ModelResult> {
  const { journal } = gate;
  try {
    return await withEither(journal.signal, cut, (signal) => send(gate, at, call, signal));
  } catch (error) {
    if (!cut?.aborted || journal.signal.aborted) throw error;
    // Nobody knows what it cost, so what was reserved stays spent.
    const spent = journal.history.positions.get(at)?.intent?.reserved ?? {};
    const { digest } = call.request;
    return { type: "model.result", at, digest, outcome: { failure: { message: messageOf(cut.reason) } }, spent };
  }
}

async function send(gate: GateContext, at: string, call: ModelCall, signal: AbortSignal): Promise<ModelResult> {
  const { journal, redactor } = gate;
  const { model, request, notBefore = 0 } = call;
  if (notBefore > Date.now()) await sleep(notBefore - Date.now(), undefined, { signal });
  const price = await model.pricing();
  if (!price) {
    journal.warn(`No price is known for ${model.name}, so only limits.tokens bounds its cost. Give it a \`price\`.`);
  }

  return gate.slots.use(async () => {
    const purse = new Purse(gate);
    const { output, boundBy } = await recordIntent(gate, at, call, { purse, price, signal });
    await journal.flush();
    signal.throwIfAborted();

    const listener = gate.textListener(at);
    const text = listener && redactor.stream(listener);
    const completion = model.complete(request, { maxOutputTokens: output, signal, onText: text?.write });
    const { outcome, tokens, warning } = await unlessAborted(signal, completion);
    // What a broken stream leaves behind may be half of a secret.
    if ("content" in outcome) text?.end();
    if (warning) journal.warn(warning);

    const turns = "content" in outcome ? turnsOf(request) : 0;
    const spent = { turns, tokens: tokens.input + tokens.output, cost_usd: price?.(tokens) ?? 0 };
    const charges = purse.charges(spent);
    const result: ModelResult = { type: "model.result", at, outcome: redacted(outcome, redactor), spent, charges };
    result.tokens = { input: tokens.input, output: tokens.output };
    if (!boundBy || !("content" in outcome) || outcome.cutOff !== "length") return result;
    return { ...result, limit: boundBy, budget: purse.left(boundBy).budget };
  });
}

/** It reserves the most that the call can cost. If another run takes the room first, a shorter reply may still fit. */
async function recordIntent(
  gate: GateContext,
  at: string,
  call: ModelCall,
  { purse, price, signal }: { purse: Purse; price: Pricing | undefined; signal: AbortSignal },
): Promise<Affordable> {
  const [{ journal, grants }, { model, request, path }] = [gate, call];
  const [{ digest, added }, { name, credentials }] = [request, model];
  const isEmbedding = request.embed !== undefined || undefined;
  const requireRoom = (amounts: Partial<Spend>): void => {
    journal.assertOpen();
    signal.throwIfAborted();
    journal.reserve(grants.limits, amounts);
  };
  for (;;) {
    requireRoom({ turns: turnsOf(request) });
    const reply = affordableReply(gate, purse, call, price);
    const most = atMost(request, reply.output);
    const reserved = { turns: turnsOf(request), tokens: most.input + most.output, cost_usd: price?.(most) ?? 0 };
    const record = (charges?: Charge[]): void => {
      // The ledger that runs share was waited for, and meanwhile the run's other calls may have taken its own room.
      if (charges) requireRoom(reserved);
      journal.note({
        type: "model.intent",
        at,
        digest,
        model: name,
        path,
        credentials,
        isEmbedding,
        reserved,
        charges,
        added,
      });
    };
    if (await purse.take(at, reserved, record)) return reply;
  }
}

/** An embedding is paid for, but is no turn: the tool call that asks for it has been counted. */
function turnsOf({ embed }: ModelRequest): number {
  return embed === undefined ? 1 : 0;
}

/** Input is dearest when all of it is written to the provider's cache. */
function atMost({ inputTokens: input }: ModelRequest, output: number): Tokens {
  return { input, cacheWrite: input, output };
}

/** The longest reply that the budget can pay for. The provider is told to stop there. */
function affordableReply(
  gate: GateContext,
  purse: Purse,
  { model, request }: ModelCall,
  price: Pricing | undefined,
): Affordable {
  const input = request.inputTokens;
  const forInput = price?.(atMost(request, 0)) ?? 0;
  const perToken = ((price?.(atMost(request, model.maxOutputTokens)) ?? 0) - forInput) / model.maxOutputTokens;
  const dollars = purse.left("cost_usd").left - forInput;
  const byCost = dollars < 0 ? 0 : perToken > 0 ? Math.floor(dollars / perToken) : Infinity;
  const byTokens = Math.floor(purse.left("tokens").left) - input;

  const output = Math.min(byCost, byTokens);
  if (output >= model.maxOutputTokens) return { output: model.maxOutputTokens };
  const boundBy = byTokens < byCost ? "tokens" : "cost_usd";
  if (output < 1)
    throw spentOut(gate, boundBy, purse.left(boundBy).budget, ": what is left would not pay for the next turn");
  return { output, boundBy };
}

function redacted(outcome: ModelOutcome, redactor: Redactor): ModelOutcome {
  if ("failure" in outcome) return { failure: { ...outcome.failure, message: redactor.text(outcome.failure.message) } };
  const redactPart = (part: ReplyPart): ReplyPart => {
    if (part.type === "reasoning") return { ...part, text: redactor.knownOnly(part.text) };
    if (part.type === "text") return { ...part, text: redactor.text(part.text) };
    return { ...part, toolName: redactor.text(part.toolName), input: redactor.json(part.input) };
  };
  return { ...outcome, content: outcome.content.map(redactPart) };
}

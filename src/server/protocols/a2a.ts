/** A2A 1.0, in its JSON-RPC binding. */

import { A2A_VERSION_HEADER } from "@a2a-js/sdk";
import * as errors from "@a2a-js/sdk/errors";
import { JsonRpcTransportHandler, ServerCallContext } from "@a2a-js/sdk/server";
import { z } from "zod";
import { codeOf, messageOf } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import { eventStream } from "../event-stream.ts";
import { statusOf } from "../problem.ts";
import { refusal } from "../refusal.ts";
import { methodsFor } from "./a2a-methods.ts";
import { parsed } from "./parsed.ts";
import type { Peer } from "./peer.ts";

const CONTENTS = ["text", "raw", "url", "data"] as const;
const MAX_PARTS = 100;

const part = z
  .object({ text: z.string(), raw: z.union([z.base64(), z.base64url()]), url: z.string(), data: z.unknown() })
  .partial()
  .refine((it) => CONTENTS.filter((key) => (it[key] ?? null) !== null).length === 1, {
    error: `must have exactly one of ${CONTENTS.join(", ")}.`,
  });

/** The SDK would make text of anything, and pass over what it does not know. */
const sending = z.object({
  message: z.object({
    messageId: z.string().min(1),
    contextId: z.string().nullish(),
    taskId: z.string().nullish(),
    parts: z.array(z.unknown()).min(1).max(MAX_PARTS).pipe(z.array(part)),
  }),
});

/** Errors that HTTP says better: the credential has lapsed, or the same request will do later. */
const OF_HTTP = [401, 429, 503];

const BY_CODE: Record<string, new (message: string) => errors.A2AError> = {
  usage: errors.RequestMalformedError,
  forbidden: errors.RequestMalformedError,
  not_found: errors.TaskNotFoundError,
  conflict: errors.UnsupportedOperationError,
};

/** `name` is that of the endpoint's agent or workflow, if it has one. */
export async function serveA2a(peer: Peer, name: string | undefined): Promise<Response> {
  if (name !== undefined) peer.entry(name);
  const message = peer.message();
  let failure: unknown;
  const translated = async (error: unknown): Promise<Error> => {
    if (error instanceof errors.A2AError) return error;
    if (OF_HTTP.includes(statusOf(error))) {
      failure = error;
      return new Error(peer.context.home.redactor.text(messageOf(error)));
    }
    const words = await refusal(peer.context, name === undefined ? "POST /a2a" : "POST /a2a/:id", error);
    return new (BY_CODE[codeOf(error) ?? ""] ?? Error)(words);
  };
  const errorReply = async (error: unknown): Promise<object> => ({
    jsonrpc: "2.0",
    id: message.id ?? null,
    error: errors.toJsonRpcError(await translated(error)),
  });

  let reply: unknown;
  try {
    requireWellFormed(peer, message);
    const methods = methodsFor(peer, name, async (error) => Promise.reject(await translated(error)));
    const given = await new JsonRpcTransportHandler(methods).handle(message, new ServerCallContext());
    if (Symbol.asyncIterator in given) return await streamed(given, peer.context.signal, errorReply);
    reply = given;
  } catch (error) {
    reply = await errorReply(error);
  }
  if (failure) throw failure;
  return Response.json(reply);
}

function requireWellFormed({ context }: Peer, { method, params }: JsonObject): void {
  // With no version, a request is of 0.3.
  if (!/^1\.0(\.\d+)?$/.test(context.request.headers.get(A2A_VERSION_HEADER) ?? "")) {
    throw new errors.VersionNotSupportedError(`Cordon speaks A2A 1.0. Send the header ${A2A_VERSION_HEADER}: 1.0.`);
  }
  if (method === "SendMessage" || method === "SendStreamingMessage") parsed("params", sending, params);
}

/** A request that is refused gets a plain reply, so the stream begins only once it has its first event. */
async function streamed(
  events: AsyncGenerator<unknown>,
  signal: AbortSignal,
  errorReply: (error: unknown) => Promise<object>,
): Promise<Response> {
  const first = await events.next();
  async function* all(): AsyncGenerator<unknown> {
    yield first.value;
    try {
      yield* events;
    } catch (error) {
      yield await errorReply(error);
    }
  }
  return eventStream(all(), signal, (data) => ({ data }));
}

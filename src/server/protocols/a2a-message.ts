/** A message starts a run, or answers its question. */
import type { Message, Part, SendMessageRequest } from "@a2a-js/sdk";
import { ContentTypeNotSupportedError, PushNotificationNotSupportedError } from "@a2a-js/sdk/errors";
import { CordonError } from "../../core/errors.ts";
import { digestOf, isObject } from "../../core/json.ts";
import { converses } from "../../runtime/roster.ts";
import { contextOf } from "./a2a-task.ts";
import type { Peer } from "./peer.ts";

/** Resolves to the run's id. `name` is that of the endpoint's agent or workflow, if it has one. */
export async function deliver(peer: Peer, name: string | undefined, request: SendMessageRequest): Promise<string> {
  // The form of the request has been checked.
  const message = request.message as Message;
  if (request.configuration?.taskPushNotificationConfig) throw new PushNotificationNotSupportedError();
  if (message.parts.some(({ content }) => content?.$case === "url")) {
    throw new ContentTypeNotSupportedError("Cordon fetches no URL for a peer. Send the file's bytes.");
  }
  if (message.taskId) return answer(peer, message);
  const skill = message.metadata?.skill ?? request.metadata?.skill;
  return start(peer, name ?? (typeof skill === "string" ? skill : await onlyChoice(peer, message)), message);
}

function start(peer: Peer, name: string, { messageId, contextId, parts }: Message): Promise<string> {
  const { text, data, files } = contentOf(parts);
  if (data.length > 1 || !data.every(isObject)) {
    throw new CordonError("usage", "A message may have one data part, which is an object of inputs.");
  }
  // A message that is sent again must come to the same request, new context and all.
  const key = digestOf([peer.context.caller.principal, name, messageId]);
  return peer.start(name, {
    prompt: text,
    inputs: data[0],
    attachments: files,
    conversation: contextId || (converses(peer.entry(name)) ? `a2a_${key}` : undefined),
    idempotencyKey: `a2a ${key}`,
  });
}

async function answer(peer: Peer, { taskId, contextId, parts, metadata }: Message): Promise<string> {
  const run = await peer.get(taskId);
  const { text, data, files } = contentOf(parts);
  if (contextId && contextId !== contextOf(run)) throw new CordonError("usage", `${run.id} is in another context.`);
  if (files.length > 0 || (data.length > 0 && parts.length > 1)) {
    throw new CordonError("usage", "An answer is text, or one data part.");
  }
  await peer.answer(run, metadata?.question, data[0] ?? text);
  return run.id;
}

/** The agent that the context is with, or the only thing that the peer may start. */
async function onlyChoice(peer: Peer, { contextId }: Message): Promise<string> {
  const [latest] = contextId ? await peer.list({ conversation: contextId, limit: 1 }) : [];
  const names = latest ? [latest.name] : [...peer.catalog().keys()];
  if (names.length === 1) return names[0] as string;
  if (names.length === 0) throw new CordonError("forbidden", "You have not been granted any agent or workflow.");
  const how = "Give `skill` in the message's metadata, or send it to /a2a/NAME.";
  throw new CordonError("usage", `Say whom this is for: ${names.join(", ")}. ${how}`);
}

function contentOf(parts: readonly Part[]): {
  text: string;
  data: unknown[];
  files: { name: string; content: Buffer }[];
} {
  return {
    text: parts.flatMap(({ content }) => (content?.$case === "text" ? [content.value] : [])).join("\n"),
    data: parts.flatMap(({ content }) => (content?.$case === "data" ? [content.value] : [])),
    files: parts.flatMap(({ content, filename }, i) =>
      content?.$case === "raw" ? [{ name: filename || `part ${i + 1}`, content: content.value }] : [],
    ),
  };
}

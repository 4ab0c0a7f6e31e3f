import { pipeline, type Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { CordonError, messageOf, NoReply } from "../core/errors.ts";
import type { Answer } from "./pool.ts";

const BODILESS = [101, 204, 205, 304];

const DECODERS = new Map<string, () => Transform>([
  ["gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
]);

/** An event stream is passed on as it comes. Any other body is read whole first, which is cheaper. */
export async function toResponse(
  { url, method }: { url: URL; method: string },
  answer: Answer,
  maxBytes: number,
): Promise<Response> {
  const { statusCode: status, body } = answer;
  const headers = new Headers();
  for (const [name, values] of Object.entries(answer.headers)) {
    for (const value of [values ?? []].flat()) headers.append(name, value);
  }
  const isFull = hasBody(method, status);
  const chunks = capped(url, isFull ? unpacked(body, headers.get("content-encoding") ?? "") : body, maxBytes);
  const isStream = /event-?stream/.test(headers.get("content-type") ?? "") && isFull;
  const content = isStream ? streamOf(chunks, () => body.destroy()) : await collect(chunks);
  const response = new Response(isFull ? content : null, { status, headers });
  return Object.defineProperty(response, "url", { value: url.href });
}

export function hasBody(method: string, status: number): boolean {
  return method !== "HEAD" && !BODILESS.includes(status);
}

export function isUnpackable(encoding: string): boolean {
  return DECODERS.has(encoding.toLowerCase());
}

/** Comes before the cap, so that what counts is the size in memory. */
export function unpacked(body: AsyncIterable<Buffer>, encoding: string): AsyncIterable<Buffer> {
  const decoder = DECODERS.get(encoding.toLowerCase());
  // An error reaches whoever reads the decoder.
  return decoder ? pipeline(body, decoder(), () => undefined) : body;
}

async function* capped(url: URL, body: AsyncIterable<Buffer>, maxBytes: number): AsyncGenerator<Buffer> {
  let size = 0;
  try {
    for await (const chunk of body) {
      size += chunk.length;
      if (size > maxBytes) break;
      yield chunk;
    }
  } catch (cause) {
    throw new NoReply(`The reply from ${url.host} broke off: ${messageOf(cause)}`, { cause });
  }
  if (size > maxBytes) {
    const cause = new CordonError("network", `The reply from ${url.host} is larger than ${maxBytes / 2 ** 20} MiB.`);
    throw new NoReply(cause.message, { cause });
  }
}

async function collect(chunks: AsyncIterable<Buffer>): Promise<Buffer<ArrayBuffer>> {
  const all: Buffer[] = [];
  for await (const chunk of chunks) all.push(chunk);
  return Buffer.concat(all);
}

function streamOf(chunks: AsyncIterator<Buffer>, cancel: () => void): ReadableStream<Uint8Array> {
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel,
  });
}

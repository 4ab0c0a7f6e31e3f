/** HTTP/1.1 over sockets that someone else has checked and opened. */
import { once } from "node:events";
import { Agent, type ClientRequest, type ClientRequestArgs, type IncomingHttpHeaders, request } from "node:http";
import type { Socket } from "node:net";
import { type Duplex, finished, Readable } from "node:stream";
import { onAbort } from "../core/abort.ts";
import { CordonError, messageOf } from "../core/errors.ts";
import { targetOf } from "./hosts.ts";

export interface Message {
  /** Where it is sent, which may be a proxy. */
  origin: URL;
  path: string;
  method: string;
  /** In lower case, and with the Host. */
  headers: Record<string, string>;
  body: string | Uint8Array | Readable | null;
}

export interface Answer {
  statusCode: number;
  headers: IncomingHttpHeaders;
  body: Readable;
}

/** Shorter than most servers keep a connection. A request on one that is just being closed gets no reply. */
const KEEP_MS = 4000;
/** No caller's signal may keep a silent request open for longer than this. */
const SILENCE_MS = 60 * 60_000;
/** With these, a caller could end its message early, and have the rest read as a request to another site. */
const FRAMING = ["transfer-encoding", "upgrade", "expect"];

/** Keeps connections for reuse. It tells origins apart by host and port, so each scheme needs its own. */
export class Pool extends Agent {
  readonly #open: (origin: URL) => Promise<Socket>;
  #isClosed = false;

  constructor(open: (origin: URL) => Promise<Socket>) {
    super({ keepAlive: true, timeout: KEEP_MS });
    this.#open = open;
  }

  /** Rejects with a `CordonError` only if nothing was sent. */
  send(message: Message, signal?: AbortSignal): Promise<Answer> {
    return new Promise((resolve, reject) => {
      const sending = this.#begin(message);
      let reply: Readable | undefined;
      const fail = (error: Error): void => {
        reject(error);
        (reply ?? sending).destroy(error);
      };
      const stopListening = onAbort(signal, () => fail(signal?.reason));
      sending
        .on("response", (body) => {
          const { statusCode = 0, headers } = body;
          if (statusCode < 200 || statusCode > 599) return fail(new Error(`status ${statusCode} ends no request`));
          reply = body;
          resolve({ statusCode, headers, body });
        })
        .on("timeout", () => fail(new Error("it has been silent for an hour")))
        .on("error", reject)
        .on("close", () => {
          stopListening();
          if (!reply) reject(new Error("the connection was closed"));
        });
      const { body } = message;
      if (!(body instanceof Readable)) return void sending.end(body);
      finished(body, (error) => error && fail(error));
      body.pipe(sending);
      // A server may answer before it has read all. Whoever is still writing must not be left waiting.
      const dropTheRest = (): void => {
        if (sending.writableEnded) return;
        body.unpipe(sending).resume();
        sending.destroy();
      };
      sending.on("response", (answer) => answer.on("end", dropTheRest));
    });
  }

  override createConnection(options: ClientRequestArgs, done?: (error: Error | null, socket: Duplex) => void): null {
    this.#open((options as Message).origin).then(
      (socket) => {
        // Between two requests, a socket has no other listener.
        done?.(
          null,
          socket.on("error", () => undefined),
        );
        if (this.#isClosed) socket.destroy();
      },
      (error: Error) => done?.(error, undefined as never),
    );
    return null;
  }

  override destroy(): void {
    this.#isClosed = true;
    super.destroy();
  }

  #begin(message: Message): ClientRequest {
    const { origin, path, method } = message;
    try {
      const options = { agent: this, origin, ...targetOf(origin), path, method, headers: framed(message) };
      return request({ ...options, timeout: SILENCE_MS, insecureHTTPParser: false });
    } catch (error) {
      throw new CordonError("network", `The request to ${message.headers.host} cannot be sent: ${messageOf(error)}.`);
    }
  }
}

/** Asks the proxy at the other end of `socket` for a tunnel to `authority`. */
export async function tunnel(socket: Socket, authority: string, headers: object, signal: AbortSignal): Promise<Socket> {
  const options = { method: "CONNECT", path: authority, headers: { host: authority, ...headers }, signal };
  const [{ statusCode }, , head] = await once(request({ ...options, createConnection: () => socket }).end(), "connect");
  if (statusCode !== 200) throw new Error(`the proxy answered ${statusCode}`);
  if (head.length > 0) socket.unshift(head);
  return socket;
}

/** Where the body ends is never left to the caller, but for a stream that was itself read to that length. */
function framed({ method, headers, body }: Message): Record<string, string> {
  const refused = method === "CONNECT" ? method : FRAMING.find((name) => name in headers);
  if (refused) throw new Error(`${refused} is not allowed`);
  const { "content-length": given, connection: _connection, "keep-alive": _keepAlive, ...rest } = headers;
  if (body === null) return rest;
  const length = body instanceof Readable ? given : String(Buffer.byteLength(body));
  return length === undefined ? { ...rest, "transfer-encoding": "chunked" } : { ...rest, "content-length": length };
}

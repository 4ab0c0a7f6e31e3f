/** From a route's method and path, and its input, to a request; and from the reply to its output or an error. */
import { attempt, CordonError, type ErrorCode } from "../core/errors.ts";

export interface Connection {
  /** The server's origin, such as `https://cordon.example.com`. */
  url: string;
  /** A bearer token. Left out, the request goes with whatever `fetch` adds, such as a cookie or a certificate. */
  token?: string;
  /** The global one by default. */
  fetch?(input: string | URL | Request, init?: RequestInit): Promise<Response>;
}

export interface CallOptions {
  /** Aborting it gives the request up. That cancels no run. */
  signal?: AbortSignal;
  /** More to send, such as `Idempotency-Key`. */
  headers?: Record<string, string>;
}

export async function send(
  connection: Connection,
  key: string,
  input: object,
  options: CallOptions = {},
): Promise<unknown> {
  if (!/^https?:\/\//i.test(connection?.url)) {
    throw new CordonError("usage", 'A Client needs its server, as in { url: "https://cordon.example.com", token }.');
  }
  const [method, template] = key.split(" ") as [string, string];
  const { id, part, wait, ...rest } = input as Record<string, unknown>;
  const parameters: Record<string, unknown> = { id, part };
  const path = template.replace(/:(\w+)/g, (_all, name: string) => segment(String(parameters[name])));
  const hasBody = method === "POST" || method === "PUT";
  const url = new URL(path, connection.url);
  for (const [name, given] of Object.entries(hasBody ? { wait } : { wait, ...rest })) {
    for (const value of [given ?? []].flat()) url.searchParams.append(name, String(value));
  }
  const headers = {
    ...(connection.token && { authorization: `Bearer ${connection.token}` }),
    ...(hasBody && { "content-type": "application/json" }),
    ...options.headers,
  };
  const { fetch = globalThis.fetch } = connection;
  const body = hasBody ? JSON.stringify(rest) : undefined;
  const response = await fetch(url, { method, headers, body, signal: options.signal, redirect: "error" }).catch(
    (error: unknown) => Promise.reject(error instanceof TypeError ? unreachable(url, error) : error),
  );
  if (!response.ok) throw await errorOf(response);
  return response.headers.get("content-type")?.startsWith("application/json") ? response.json() : response;
}

/** Dots alone, or nothing, would lead to another route. */
function segment(value: string): string {
  if (/^\.{0,2}$/.test(value)) throw new CordonError("usage", `"${value}" is not an id.`);
  return encodeURIComponent(value);
}

/** The standard `fetch` reports every failure of the network as a TypeError. */
function unreachable({ origin }: URL, cause: TypeError): CordonError {
  return new CordonError("network", `No reply came from ${origin}. Check the URL, and that the server is up.`, {
    cause,
  });
}

async function errorOf(response: Response): Promise<CordonError> {
  const text = await response.text();
  const { code, detail } = attempt((): { code?: ErrorCode; detail?: string } => JSON.parse(text)) ?? {};
  if (code && detail) return new CordonError(code, detail);
  return new CordonError(
    "network",
    `The reply has status ${response.status}, and is not one of Cordon's. Check the URL.`,
  );
}

/** One HTTP request on its way through the proxy, and its reply. */
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import type { Access, Outgoing } from "../net.ts";

export type Passing = Outgoing & Pick<Access, "confidential">;

export interface Reply {
  statusCode: number;
  headers: IncomingHttpHeaders;
  body: AsyncIterable<Buffer>;
}

/** Stands between a sandbox and one host. `send` passes a request on; what is thrown reaches the client as a refusal. */
export type Interceptor = (request: Passing, send: (request: Passing) => Promise<Reply>) => Promise<Reply>;

/** What Cordon itself serves to a sandbox. No request for it is passed on, and what is thrown is a refusal. */
export interface Service {
  /** The proxy's own address, as the sandbox sees it. So a program that knows nothing of proxies finds it too. */
  origin: string;
  /** `gone` aborts when the client hangs up. */
  answer(request: Outgoing, gone: AbortSignal): Promise<Reply>;
}

const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect|http2-settings)$/;

/** The headers that are about the message, and not about the connection that it came on. */
export function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));
}

/** `origin` is that of the tunnel in which the request came, if any. No request may leave it for another. */
export function requestOf(message: IncomingMessage, origin?: string): Outgoing {
  const { url: path = "", method = "GET", headers } = message;
  const href = origin && path.startsWith("/") ? origin + path : path;
  const url = URL.parse(href);
  if (!url) throw new Error("A request to the proxy must give a whole URL.");
  const named = URL.parse(`${url.protocol}//${headers.host ?? url.host}`)?.origin;
  const other = [url.origin, named].some((asked) => asked !== (origin ?? url.origin));
  if (other) throw new Error(`A request on a connection to ${origin ?? url.origin} named another host.`);
  const hasBody = "content-length" in headers || "transfer-encoding" in headers;
  const flat = Object.entries(endToEnd(headers)).map(([name, value]) => [name, String(value)]);
  return { url, method, headers: Object.fromEntries(flat), body: hasBody ? message : null };
}

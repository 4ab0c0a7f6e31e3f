import { setMaxListeners } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { Hono } from "hono";
import type { ServerConfig } from "../config/server.ts";
import type { Caller } from "../core/caller.ts";
import { CordonError } from "../core/errors.ts";
import type { Daemon } from "../runtime/daemon/daemon.ts";
import { Bundle } from "./bundle.ts";
import { Exchange } from "./exchange.ts";
import { Metrics } from "./metrics.ts";
import { openApi } from "./openapi.ts";
import { Register } from "./register.ts";
import { EVERYONE, type Route, servedRoute } from "./route.ts";
import { PROBES } from "./routes/about.ts";
import { ROUTES } from "./routes.ts";
import type { Scorer } from "./scorer.ts";
import { Tally } from "./tally.ts";
import { Throttle } from "./throttle.ts";

/** No reply is for a cache, a frame or a browser's guesswork, unless it says otherwise. */
const HEADERS = new Map([
  ["cache-control", "no-store"],
  ["content-security-policy", "default-src 'none'; frame-ancestors 'none'"],
  ["referrer-policy", "no-referrer"],
  ["x-content-type-options", "nosniff"],
]);

/** Which routes there are is not for a stranger to find out. */
const UNKNOWN = servedRoute({
  id: "unknown",
  summary: "",
  roles: EVERYONE,
  output: "",
  handle() {
    throw new CordonError("not_found", "There is no such route. /openapi.json lists them.");
  },
});

/** The HTTP face of a daemon: what its requests share. */
export class Site {
  readonly daemon: Daemon;
  readonly routes: readonly string[];
  readonly throttle = new Throttle();
  /** Attempts at the device grant, by address or principal. */
  readonly deviceAttempts = new Tally(10 * 60_000);
  readonly bundle = new Bundle();
  readonly register: Register;
  readonly metrics: Metrics;
  readonly scorer: Scorer;
  /** Where it listens, once it does. */
  listeningAt = "";
  readonly #closing = new AbortController();
  readonly #listener: ReturnType<typeof getRequestListener>;

  constructor(daemon: Daemon, scorer: Scorer, routes: readonly string[] = Object.keys(ROUTES)) {
    this.routes = routes;
    this.scorer = scorer;
    this.daemon = daemon;
    this.register = new Register(daemon);
    this.metrics = new Metrics(daemon);
    setMaxListeners(0, this.#closing.signal);
    const router = new Hono<{ Bindings: HttpBindings }>();
    for (const [key, route] of Object.entries<Route>({ ...ROUTES, "ALL *": UNKNOWN })) {
      if (route !== UNKNOWN && !routes.includes(key)) continue;
      const [method, path] = key.split(" ") as [string, string];
      router.on(method, path, ({ env, req }) => new Exchange(this, key, env).answer(route, req.raw, req.param()));
    }
    // The process's own Request and Response are left as they are, since models and tools use them too.
    this.#listener = getRequestListener(router.fetch, { overrideGlobalObjects: false, hostname: "localhost" });
  }

  get config(): ServerConfig {
    return this.daemon.project.config.server;
  }

  /** Where people reach it. */
  get url(): string {
    return this.config.url ?? this.listeningAt;
  }

  get closing(): AbortSignal {
    return this.#closing.signal;
  }

  /** Until its turn, nothing is done for a request: a probe may be behind a thousand of them at the door. */
  serve(request: IncomingMessage, response: ServerResponse): void {
    if (PROBES.includes(`${request.method} ${request.url}`)) this.#answer(request, response);
    // Whoever has gone in the meantime would never be seen to go.
    else void this.daemon.home.store.turns.take().then(() => response.closed || this.#answer(request, response));
  }

  openApi(): object {
    return openApi(ROUTES);
  }

  answered(route: string, status: number, ms: number, caller: Caller | undefined, address: string): void {
    this.metrics.answered(route, status, ms);
    if (PROBES.includes(route)) return;
    this.daemon.log.info("request", { route, status, ms: Math.round(ms), principal: caller?.principal, address });
  }

  /** Ends the requests that would stay open. */
  async close(): Promise<void> {
    this.#closing.abort(new CordonError("stopped", "The server is shutting down."));
    await this.register.flush();
  }

  #answer(request: IncomingMessage, response: ServerResponse): void {
    response.setHeaders(HEADERS);
    if (this.config.url?.startsWith("https:")) response.setHeader("strict-transport-security", "max-age=31536000");
    void this.#listener(request, response);
  }
}

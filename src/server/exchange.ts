/** One request, from top to bottom: meant for us? who? how often? allowed? And only then its body. */
import type { HttpBindings } from "@hono/node-server";
import { onAbort } from "../core/abort.ts";
import type { Caller } from "../core/caller.ts";
import { attempt, CordonError, codeOf } from "../core/errors.ts";
import { canonical, isObject } from "../core/json.ts";
import { quoted, shorten } from "../core/printable.ts";
import { showSize } from "../core/size.ts";
import { didYouMean } from "../core/suggest.ts";
import type { Project } from "../runtime/project.ts";
import { admit, parseInput } from "./admit.ts";
import { identify, type Proof } from "./identity/identify.ts";
import { errorPage, HTML } from "./identity/pages.ts";
import { addressOf, requireMeantForUs } from "./perimeter.ts";
import { HttpError, problem } from "./problem.ts";
import { refusal } from "./refusal.ts";
import type { Route, Served } from "./route.ts";
import { PROBES } from "./routes/about.ts";
import type { Site } from "./site.ts";

/** How often a request that stays open has its credential looked at again. */
const RECHECK_MS = 5000;
/** Every request ends with this, and an error takes long to make. */
const GONE = Object.freeze(new HttpError(499, "stopped", "The client has gone."));

export class Exchange {
  readonly #site: Site;
  readonly #key: string;
  readonly #wire: HttpBindings;
  readonly #address: string;
  readonly #over = new AbortController();
  #caller: Caller | undefined;

  constructor(site: Site, key: string, wire: HttpBindings) {
    this.#site = site;
    this.#key = key;
    this.#wire = wire;
    this.#address = addressOf(wire.incoming, site.config);
  }

  async answer(route: Route, request: Request, parameters: { id?: string }): Promise<Response> {
    const began = performance.now();
    const { closing } = this.#site;
    const stopListening = onAbort(closing, () => this.#over.abort(closing.reason));
    this.#wire.outgoing.once("close", () => {
      stopListening();
      this.#over.abort(GONE);
    });
    const response = await this.#serve(route, request, parameters).catch((error: unknown) =>
      this.#refuse(route, error),
    );
    this.#site.answered(this.#key, response.status, performance.now() - began, this.#caller, this.#address);
    return response;
  }

  async #serve(route: Route, request: Request, parameters: { id?: string }): Promise<Response> {
    const site = this.#site;
    const key = this.#key;
    const address = this.#address;
    const { incoming } = this.#wire;
    const { daemon, config, routes } = site;
    const { signal } = this.#over;
    const inForce = daemon.project;

    // A probe comes by whatever address it finds, and learns nothing.
    const isProbe = PROBES.includes(key);
    if (!isProbe) requireMeantForUs(incoming, config);
    const identified = (): Promise<Proof> => identify(incoming, site);
    const proof = route.roles === "anyone" ? undefined : await identified();
    const caller = proof?.caller;
    this.#caller = caller;
    if (!isProbe) onAbort(signal, site.throttle.enter(caller ? caller.principal : ` ${address}`, config));
    const project = async (): Promise<Project> => daemon.project;
    const who = proof ? { caller, proof } : { identify: identified };
    const context = { ...who, home: daemon.home, project, routes, daemon, site, request, address, signal } as Served;
    if (caller) await site.register.cameIn(caller, address);
    const id = caller ? await admit(key, route, context, parameters.id) : parameters.id;
    if (caller) this.#keepChecking(caller, inForce);

    const bytes = await this.#readBody(route);
    if (codeOf(signal.reason) === "unauthenticated") throw signal.reason;
    const given = {
      ...queryOf(request, route),
      ...(route.body && bodyOf(bytes, route)),
      ...parameters,
      ...(id && { id }),
    };
    const output = await route.handle(parseInput(route, given), { ...context, body: bytes });
    return output instanceof Response ? output : Response.json(output, { status: route.status ?? 200 });
  }

  async #readBody({ maxBody = Infinity }: Route): Promise<Buffer> {
    const { incoming } = this.#wire;
    const max_body = Math.min(maxBody, this.#site.config.max_body);
    const tooLarge = (): HttpError => new HttpError(413, "usage", `A request may be ${showSize(max_body)} at most.`);
    if (Number(incoming.headers["content-length"]) > max_body) throw tooLarge();
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of incoming.iterator({ destroyOnReturn: false })) {
      size += chunk.length;
      if (size > max_body) throw tooLarge();
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  }

  /** Every so often, and as soon as the configuration is replaced. */
  #keepChecking(caller: Caller, inForce: Project): void {
    const changed = (): CordonError => new CordonError("unauthenticated", "Your access has changed.");
    const check = (): void =>
      void identify(this.#wire.incoming, this.#site).then(
        (now) => canonical(now.caller) === canonical(caller) || this.#over.abort(changed()),
        (error: unknown) => this.#over.abort(codeOf(error) === "forbidden" ? changed() : error),
      );
    const watch = ({ retired }: Project): void => {
      const stop = onAbort(retired, () => {
        check();
        watch(this.#site.daemon.project);
      });
      onAbort(this.#over.signal, stop);
    };
    const timer = setInterval(check, RECHECK_MS);
    onAbort(this.#over.signal, () => clearInterval(timer));
    watch(inForce);
  }

  async #refuse({ output }: Route, error: unknown): Promise<Response> {
    const detail = await refusal({ site: this.#site, caller: this.#caller, address: this.#address }, this.#key, error);
    const told = problem(error, detail);
    const isForABrowser = output === HTML && this.#wire.incoming.headers.accept?.includes(HTML);
    const response = isForABrowser ? errorPage(told, detail) : told;
    // Otherwise a body that has been refused would be read all the same.
    if (!this.#wire.incoming.complete) response.headers.set("connection", "close");
    return response;
  }
}

/** A route that is open to anyone is called by others' programs, which add what they like. */
function queryOf(request: Request, { roles, query = roles === "anyone" ? undefined : {} }: Route): object {
  if (!request.url.includes("?") || !query) return {};
  const all = new URL(request.url).searchParams;
  const stray = [...all.keys()].find((name) => !Object.hasOwn(query, name));
  if (stray !== undefined) {
    throw new CordonError("usage", `The query has no ${quoted(stray)}.${didYouMean(stray, Object.keys(query))}`);
  }
  const entries = [...new Set(all.keys())].map((name) => [name, all.getAll(name)] as const);
  return Object.fromEntries(entries.map(([name, values]) => [name, values.length > 1 ? values : values[0]]));
}

function bodyOf(bytes: Buffer, { body = {} }: Route): object {
  const parse = (): unknown => JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  const value = bytes.length === 0 ? {} : attempt(parse);
  if (!isObject(value)) throw new CordonError("usage", "The body must be a JSON object, in UTF-8.");
  const stray = Object.keys(value).find((name) => !Object.hasOwn(body, name));
  if (stray === undefined) return value;
  throw new CordonError(
    "usage",
    `The body has no ${shorten(quoted(stray), 100)}.${didYouMean(stray, Object.keys(body))}`,
  );
}

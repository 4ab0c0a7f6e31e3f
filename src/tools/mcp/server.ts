import { setTimeout as sleep } from "node:timers/promises";
import { compileSchema, type Validator } from "../../config/json-schema.ts";
import type { LockedServer, Pins, ToolDefinition } from "../../config/lock.ts";
import { type McpServerConfig, showTarget, targetOf } from "../../config/mcp.ts";
import { referencesTo } from "../../config/references.ts";
import { serverSecrets } from "../../config/secret-refs.ts";
import { declare } from "../../core/declaration.ts";
import { showDiff } from "../../core/diff.ts";
import { CordonError, findCause, messageOf } from "../../core/errors.ts";
import { canonical, digestOf, type JsonObject } from "../../core/json.ts";
import { shorten } from "../../core/printable.ts";
import type { SimpleTool, Tool, ToolContext } from "../../gate/tool.ts";
import { usableFrom } from "../../net/usable.ts";
import type { LocalServer } from "./local/local-server.ts";
import type { ServerServices } from "./services.ts";
import type { McpSession } from "./session.ts";
import { SessionLost } from "./session-lost.ts";

export type LiveTools = ReadonlyMap<string, ToolDefinition | undefined>;

/** How long a list of tools stands for calls that change nothing. An act always has a fresh one. */
const LIST_MAX_AGE_MS = 30_000;
/** How many principals have a connection of their own to one server at a time. */
const MAX_PERSONAL = 256;
const CLOSING_MS = 250;

/** An MCP server, as far as the lock allows. A model only ever sees the locked definitions. */
export class McpServer {
  readonly name: string;
  readonly config: McpServerConfig;
  /** Its entry in the lock, unless it has been pointed elsewhere since. */
  readonly locked: LockedServer | undefined;
  readonly #services: ServerServices;
  /** With `exchange`: one for each principal, the least lately used first. This one then makes no call. */
  readonly #personal = new Map<string | undefined, McpServer>();
  #isPersonal = false;
  #local: Promise<LocalServer> | undefined;
  /** The only code that may be started. */
  #pins: Pins | undefined;
  #isClosed = false;
  #session: Promise<McpSession> | undefined;
  /** The session, once it has given a list. No call goes over one that has not. */
  #listed: McpSession | undefined;
  #listing: { tools: Promise<LiveTools>; time: number } | undefined;

  constructor(name: string, config: McpServerConfig, services: ServerServices) {
    const { mcp } = services.loaded.lock;
    const entry = Object.hasOwn(mcp, name) ? mcp[name] : undefined;
    const isSame = canonical({ url: entry?.url, command: entry?.command }) === canonical(targetOf(config));
    this.name = name;
    this.config = config;
    this.locked = isSame ? entry : undefined;
    this.#pins = this.locked?.code;
    this.#services = services;
  }

  /** References to all that it is given, or can use through its sandbox's proxy. */
  get credentials(): string[] | undefined {
    const { network, exchange } = this.config;
    const usable = usableFrom(network, Object.values(this.#services.loaded.config.credentials));
    return referencesTo([...serverSecrets(this.config), ...usable, exchange && { exchange }]);
  }

  tools(): Tool[] {
    return Object.entries(this.locked?.tools ?? {}).map(([name, definition]) => this.#tool(name, definition));
  }

  /** For `cordon lock`: takes a local server's code, as it is now, to be the code that may run. */
  async pin(): Promise<Pins | undefined> {
    if (!this.config.command) return undefined;
    this.#pins = await (await this.#localServer())
      .pins()
      .catch((error: unknown) => Promise.reject(this.#unusable(error)));
    return this.#pins;
  }

  /** What the server offers now, or offered within the last `maxAgeMs`. */
  live(maxAgeMs = 0): Promise<LiveTools> {
    if (this.#listed?.isSpent()) {
      this.#listing = undefined;
      void this.#disconnect();
    }
    if (!this.#listing || Date.now() - this.#listing.time > maxAgeMs) {
      const listing = { tools: this.#list(), time: Date.now() };
      listing.tools.catch(() => {
        listing.time = 0;
      });
      this.#listing = listing;
    }
    return this.#listing.tools;
  }

  /** A session that has just been found to work. */
  session(): Promise<McpSession> {
    return this.live().then(() => this.#connected());
  }

  /** For a run that is starting. A server that has only principals' own connections is asked at each call. */
  async changes(): Promise<[tool: string, change: string | undefined][]> {
    return this.config.exchange ? [] : this.differences();
  }

  /** Asks the server whether it still offers each locked tool as it was. */
  async differences(): Promise<[tool: string, change: string | undefined][]> {
    const live = await this.live();
    return Promise.all(
      Object.entries(this.locked?.tools ?? {}).map(async ([name, definition]) => {
        const tool = `${this.name}.${name}`;
        return [tool, await describeChange(tool, definition, live.get(name))];
      }),
    );
  }

  /** Does not wait for a connection that is still being made: closing the network ends that. */
  async close(): Promise<void> {
    this.#isClosed = true;
    const personal = [...this.#personal.values()].map((server) => server.close());
    await Promise.race([Promise.all([this.#disconnect(), ...personal]), sleep(CLOSING_MS, undefined, { ref: false })]);
    await (await this.#local)?.close();
  }

  #tool(name: string, definition: ToolDefinition): Tool {
    const declaration = declare(Object.hasOwn(this.config.tools, name) ? this.config.tools[name] : {});
    const fullName = `${this.name}.${name}`;
    let validator: Promise<Validator> | undefined;
    const { url, command } = targetOf(this.config);
    const { mounts, network, env, exchange } = this.config;
    const isAct = declaration.effect === "act";
    const check = async (maxAgeMs: number, principal?: string): Promise<void> => {
      if (exchange) await this.#services.secrets.of(principal).exchanged(exchange);
      const live = await this.#of(principal).live(maxAgeMs);
      const change = await describeChange(fullName, definition, live.get(name));
      if (change) throw new CordonError("tool", change);
    };
    const send: SimpleTool["run"] = async (args, context) =>
      this.#of(context.principal).#send(name, definition, args, context);
    return {
      name: fullName,
      description: definition.description ?? definition.title ?? "",
      inputSchema: definition.inputSchema,
      declaration,
      identity: digestOf([
        url ?? [command, this.locked?.code, mounts, network, env],
        definition,
        ...(exchange ? [exchange] : []),
      ]),
      timeoutMs: this.config.timeout,
      credentials: () => this.credentials,
      validate: async (args) => {
        validator ??= compileSchema(definition.inputSchema);
        return (await validator)(args);
      },
      prepare: (_signal, principal) => check(isAct ? 0 : LIST_MAX_AGE_MS, principal),
      run: (args, context) =>
        send(args, context).catch(async (error: unknown) => {
          // An act is sent only straight after its intent is recorded.
          if (isAct || !(error instanceof SessionLost)) throw error;
          // A difference is in the server's own words, which are not for the model.
          await check(0, context.principal).catch(() =>
            Promise.reject(new Error(`${fullName} is not available at the moment.`)),
          );
          return send(args, context);
        }),
    };
  }

  async #send(name: string, definition: ToolDefinition, args: JsonObject, context: ToolContext): Promise<unknown> {
    try {
      if (!this.#listed || this.#listed.isSpent()) {
        throw new SessionLost(`${this.name}.${name} was not called: the connection to its server was lost.`);
      }
      return await this.#listed.call(name, definition, args, context.idempotencyKey, context.signal);
    } catch (error) {
      // The session may be what is wrong, and the next listing finds that out.
      this.#listing = undefined;
      throw error;
    }
  }

  /** A session is whoever's opened it, so no two principals share one where they act as themselves. */
  #of(principal: string | undefined): McpServer {
    if (!this.config.exchange) return this;
    if (this.#isClosed) throw new Error("Cordon is closing.");
    const secrets = this.#services.secrets.of(principal);
    const own = this.#personal.get(principal) ?? new McpServer(this.name, this.config, { ...this.#services, secrets });
    own.#isPersonal = true;
    this.#personal.delete(principal);
    this.#personal.set(principal, own);
    for (const [idle, server] of [...this.#personal].slice(0, -MAX_PERSONAL)) {
      this.#personal.delete(idle);
      void server.close();
    }
    return own;
  }

  async #list(): Promise<LiveTools> {
    const isReused = this.#session !== undefined;
    const session = this.#connected();
    try {
      const connected = await session;
      const tools = await connected.listTools();
      if (this.#session === session) this.#listed = connected;
      return tools;
    } catch (error) {
      if (this.#session === session) void this.#disconnect();
      // A server that has restarted has forgotten the session, and takes a new one.
      if (isReused && !this.#isClosed) return this.#list();
      throw this.#unusable(error);
    }
  }

  #unusable(error: unknown): CordonError {
    const known = findCause(error, CordonError);
    const { url } = this.config;
    // What is said of a local server ends with its own last words.
    const detail = shorten(this.#services.secrets.redactor.text(messageOf(known ?? error)), url ? 500 : 5000);
    const code = known && ["secret", "config", "sandbox"].includes(known.code) ? known.code : "tool";
    const where = url ? ` at ${showTarget(this.config)}` : "";
    return new CordonError(code, `Cannot use the MCP server "${this.name}"${where}: ${detail}`);
  }

  async #disconnect(): Promise<void> {
    const session = this.#session;
    this.#session = undefined;
    this.#listed = undefined;
    await session?.then((connected) => connected.close()).catch(() => undefined);
  }

  #connected(): Promise<McpSession> {
    this.#session ??= import("./session.ts").then(({ McpSession }) =>
      this.config.url
        ? McpSession.overHttp(
            this.#isPersonal ? this.config : forListing(this.config),
            this.#services.net,
            this.#services.secrets,
          )
        : McpSession.overStdio(this.config, async () => (await this.#localServer()).start(this.#pins)),
    );
    return this.#session;
  }

  #localServer(): Promise<LocalServer> {
    if (this.#isClosed) throw new Error("Cordon is closing.");
    this.#local ??= import("./local/local-server.ts").then(
      (m) => new m.LocalServer(this.name, this.config, this.#services),
    );
    return this.#local;
  }
}

function forListing({ exchange: _exchange, lock_token, ...config }: McpServerConfig): McpServerConfig {
  if (!lock_token) return config;
  return { ...config, headers: { ...config.headers, authorization: { ...lock_token, prefix: "Bearer " } } };
}

async function describeChange(
  name: string,
  locked: ToolDefinition,
  live?: ToolDefinition,
): Promise<string | undefined> {
  if (!live) return `${name} is withheld: its server no longer offers it.`;
  if (canonical(live) === canonical(locked)) return undefined;
  const difference = await showDiff(canonical(locked, 2), canonical(live, 2));
  return `${name} is withheld: it has changed since it was locked. If this is right, run \`cordon lock\`.\n${difference}`;
}

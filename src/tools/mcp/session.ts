/** One connection to an MCP server. Import this file on first use: the SDK is large. */
import { setTimeout as sleep } from "node:timers/promises";
import * as sdk from "@modelcontextprotocol/client";
import { z } from "zod";
import { type ToolDefinition, toolDefinition } from "../../config/lock.ts";
import type { McpServerConfig } from "../../config/mcp.ts";
import { CordonError, findCause, messageOf, NoReply } from "../../core/errors.ts";
import { asText, type JsonObject } from "../../core/json.ts";
import { VERSION } from "../../core/version.ts";
import { type KeepFile, WithFiles } from "../../gate/with-files.ts";
import { endpointOf } from "../../net/hosts.ts";
import type { Net } from "../../net/net.ts";
import type { Secrets } from "../../secrets/secrets.ts";
import { HttpTransport } from "./http-transport.ts";
import type { ServerProcess } from "./local/process.ts";
import { clientCredentials } from "./oauth.ts";
import { Resources } from "./resources.ts";
import { SessionLost } from "./session-lost.ts";
import { StdioTransport } from "./stdio-transport.ts";

const MAX_RESPONSE_BYTES = 16 * 2 ** 20;
const MAX_PAGES = 100;
const PROBE_MS = 15_000;
const FAREWELL_MS = 200;

/** The SDK would write a server's words to the console, past the redactor. What matters also comes as an error. */
const logger: sdk.SdkLogger = {};

const toolPage = z.object({
  unchecked: z.array(z.looseObject({ name: z.string() })),
  nextCursor: z.string().nullish(),
});

export class McpSession {
  readonly resources: Resources;
  readonly #client: sdk.Client;
  readonly #transport: HttpTransport | StdioTransport;
  readonly #calls = new Set<Promise<unknown>>();
  readonly #timeout: number;

  private constructor(client: sdk.Client, transport: HttpTransport | StdioTransport, timeout: number) {
    this.resources = new Resources(client, timeout);
    this.#client = client;
    this.#transport = transport;
    this.#timeout = timeout;
  }

  static async overHttp(config: McpServerConfig, net: Net, secrets: Secrets): Promise<McpSession> {
    const url = new URL(typeof config.url === "object" ? await secrets.reveal(config.url) : (config.url as string));
    const { exchange } = config;
    const headers = async (): Promise<Record<string, string>> => ({
      ...(await secrets.headers(config.headers)),
      ...(exchange && { authorization: `Bearer ${await secrets.exchanged(exchange)}` }),
    });
    const fetch = net.fetcher({
      hosts: [url, ...(config.oauth ? [config.oauth.issuer] : [])].map(endpointOf),
      maxBytes: MAX_RESPONSE_BYTES,
      confidential: exchange !== undefined,
      headersFor: async (to) => (to.origin === url.origin ? headers() : {}),
    });
    const authProvider = config.oauth && (await clientCredentials(config.oauth, secrets, logger));
    return McpSession.#open(new HttpTransport(url, { fetch, authProvider }), config.timeout, { mode: "auto" });
  }

  static async overStdio({ timeout }: McpServerConfig, start: () => Promise<ServerProcess>): Promise<McpSession> {
    const open = async (negotiation: sdk.VersionNegotiationOptions): Promise<McpSession> => {
      const transport = new StdioTransport(await start(), MAX_RESPONSE_BYTES);
      return McpSession.#open(transport, timeout, negotiation).catch((error: unknown) => {
        throw new Error(transport.explain(error), { cause: error });
      });
    };
    // Asked which revisions it speaks, a server from 2025 may refuse, say nothing, or exit.
    return open({ mode: "auto", probe: { timeoutMs: Math.min(timeout / 2, PROBE_MS) } }).catch((error: unknown) => {
      if (findCause(error, sdk.SdkError)?.code !== sdk.SdkErrorCode.EraNegotiationFailed) throw error;
      return open({ mode: "legacy" });
    });
  }

  static async #open(
    transport: HttpTransport | StdioTransport,
    timeout: number,
    versionNegotiation: sdk.VersionNegotiationOptions,
  ): Promise<McpSession> {
    // No capabilities are declared, so a server cannot ask for sampling, roots or input.
    const client = new sdk.Client({ name: "cordon", version: VERSION }, { versionNegotiation, logger });
    try {
      await client.connect(transport, { timeout });
      leaveToolsUnchecked(transport);
      return new McpSession(client, transport, timeout);
    } catch (error) {
      await client.close();
      throw error;
    }
  }

  /** Known, without asking the server, to be of no more use. */
  isSpent(): boolean {
    return this.#transport instanceof StdioTransport && this.#transport.isSpent();
  }

  /** A tool whose definition cannot be read at all maps to nothing. */
  async listTools(): Promise<Map<string, ToolDefinition | undefined>> {
    const tools = new Map<string, ToolDefinition | undefined>();
    const offered = this.#client.getServerCapabilities();
    if (offered?.resources && !offered.tools) {
      // It would refuse the question, but whoever asks also wants to know that its session has not been lost.
      if (this.#client.getProtocolEra() !== "modern") await this.#client.ping({ timeout: this.#timeout });
      return tools;
    }
    for (let pages = 0, cursor: string | undefined; pages < MAX_PAGES; pages++) {
      const request = { method: "tools/list", params: cursor ? { cursor } : {} };
      const page = await this.#client
        .request(request, toolPage, { timeout: this.#timeout })
        .catch((error: unknown) => Promise.reject(new Error(this.#explain(error), { cause: error })));
      for (const tool of page.unchecked) {
        const given = Object.fromEntries(Object.entries(tool).filter(([, value]) => value !== null));
        // With two definitions under one name, there is no knowing which is meant.
        tools.set(tool.name, tools.has(tool.name) ? undefined : toolDefinition.safeParse(given).data);
      }
      if (!page.nextCursor) return tools;
      cursor = page.nextCursor;
    }
    throw new Error(`its list of tools goes on for more than ${MAX_PAGES} pages`);
  }

  async call(
    name: string,
    { inputSchema }: ToolDefinition,
    args: JsonObject,
    key: string,
    signal: AbortSignal,
  ): Promise<WithFiles> {
    // With no output schema to check, the SDK cannot turn a call that took effect into an error.
    const toolDefinition = { name, inputSchema } as sdk.Tool;
    const params = { name, arguments: args, _meta: { "dev.cordon/idempotency-key": key } };
    const call = this.#client.callTool(params, { toolDefinition, signal, timeout: this.#timeout + 1000 });
    this.#calls.add(call);
    const result = await call
      .catch((error: unknown) => Promise.reject(this.#failure(error)))
      .finally(() => this.#calls.delete(call));
    const textOf = (keep: KeepFile): string =>
      (result.content ?? []).map((block) => textOfBlock(block, keep)).join("\n");
    if (result.isError) {
      const text = textOf((_content, type) => `[${type} left out]`);
      throw new Error(this.#explain(text || JSON.stringify(result.structuredContent ?? "The tool failed.")));
    }
    return new WithFiles((keep) => {
      // The files are kept even where structured content takes the place of the text that names them.
      const text = textOf(keep);
      return result.structuredContent ?? text;
    });
  }

  /** Waits for the calls in flight, since cutting one off would make it uncertain. */
  async close(): Promise<void> {
    await Promise.allSettled(this.#calls);
    if (this.#transport instanceof HttpTransport) {
      // Ending the session is a courtesy to the server, and not worth waiting long for.
      const patience = sleep(FAREWELL_MS, undefined, { ref: false });
      await Promise.race([this.#transport.terminateSession().catch(() => undefined), patience]);
    }
    await this.#client.close();
  }

  #failure(error: unknown): unknown {
    // The protocol gives 404 for a session that is over. Many servers give 400.
    const hasSession = this.#transport instanceof HttpTransport && this.#transport.sessionId;
    const isLost = hasSession && error instanceof sdk.SdkHttpError && [400, 404].includes(error.status);
    if (isLost) return new SessionLost(messageOf(error));
    return isDefinite(error) ? error : new NoReply(this.#explain(error));
  }

  #explain(error: unknown): string {
    return this.#transport instanceof StdioTransport ? this.#transport.explain(error) : messageOf(error);
  }
}

/**
 * The SDK fails a whole list over one odd tool, so a list's tools are moved to `unchecked`, where it does not look.
 * Call this once connected: connecting sets `onmessage`.
 */
function leaveToolsUnchecked(transport: sdk.Transport): void {
  const deliver = transport.onmessage;
  transport.onmessage = (message) => {
    if (!("result" in message && "tools" in message.result)) return deliver?.(message);
    deliver?.({ ...message, result: { ...message.result, tools: [], unchecked: message.result.tools } });
  };
}

/** The server answered with an error, turned the request away at the door, or was never reached. */
function isDefinite(error: unknown): boolean {
  if (findCause(error, NoReply)) return false;
  if (error instanceof sdk.SdkHttpError) return error.status >= 400 && error.status < 500 && error.status !== 408;
  if (error instanceof sdk.ProtocolError) return !(error.data instanceof NoReply);
  return error instanceof sdk.UnauthorizedError || error instanceof sdk.OAuthError || !!findCause(error, CordonError);
}

function textOfBlock(block: sdk.ContentBlock, keep: KeepFile): string {
  const file = (base64: string, type = "application/octet-stream"): string =>
    asText(keep(Buffer.from(base64, "base64"), type));
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return `[link: ${block.uri}]`;
  if (block.type !== "resource") return file(block.data, block.mimeType);
  const { resource } = block;
  return "text" in resource ? resource.text : `${resource.uri} ${file(resource.blob, resource.mimeType)}`;
}

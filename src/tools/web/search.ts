import { z } from "zod";
import { referencesTo } from "../../config/references.ts";
import type { SearchConfig } from "../../config/search.ts";
import { refsAmong } from "../../config/secret-refs.ts";
import { attempt } from "../../core/errors.ts";
import { shorten } from "../../core/printable.ts";
import type { Tool } from "../../gate/tool.ts";
import { endpointOf } from "../../net/hosts.ts";
import type { Outside } from "../../net/outside.ts";
import { defineTool } from "../define.ts";
import { MAX_PAGE_BYTES, USER_AGENT } from "./fetch.ts";

interface Hit {
  title: string;
  url: string;
  snippet: string;
}

interface Provider {
  base?: string;
  path: string;
  keyHeader?: string;
  parameters(query: string, count: number): Record<string, string>;
  /** Throws a `ZodError` at a reply of another shape. */
  hits(reply: unknown): Hit[];
  /** What a status means for the operator. */
  advice: Record<number, string>;
}

const text = z.string().catch("");
const results = z.array(z.object({ title: text, url: text, content: text, description: text }));

const PROVIDERS: Record<SearchConfig["provider"], Provider> = {
  brave: {
    base: "https://api.search.brave.com",
    path: "res/v1/web/search",
    keyHeader: "x-subscription-token",
    parameters: (q, count) => ({ q, count: `${count}`, result_filter: "web", text_decorations: "false" }),
    hits(reply) {
      const { web } = z.object({ web: z.object({ results }).nullish() }).parse(reply);
      return (web?.results ?? []).map(({ title, url, description }) => ({ title, url, snippet: description }));
    },
    advice: {},
  },
  searxng: {
    path: "search",
    // A word that starts with ! picks the engine, or redirects to another site. A query must not choose who sees it.
    parameters: (query) => ({ q: query.replace(/(?<![^\s\p{Cc}])!+(?![!=])/gu, ""), format: "json" }),
    hits(reply) {
      const found = z.object({ results, unresponsive_engines: z.array(z.array(z.unknown())).default([]) }).parse(reply);
      const down = found.unresponsive_engines.map((engine) => engine.join(": ")).join("; ");
      if (down && found.results.length === 0) throw new Error(`Nothing was found, but engines failed (${down}).`);
      return found.results.map(({ title, url, content }) => ({ title, url, snippet: content }));
    },
    advice: { 403: "Is json among search.formats in its settings.yml?" },
  },
};

export function webSearch({ net, secrets }: Outside, config: SearchConfig): Tool {
  const provider = PROVIDERS[config.provider];
  const endpoint = new URL(config.url ?? (provider.base as string));
  endpoint.pathname = `${endpoint.pathname.replace(/\/$/, "")}/${provider.path}`;
  const refs = { ...config.headers, ...(provider.keyHeader && config.key && { [provider.keyHeader]: config.key }) };
  const fetch = net.fetcher({
    hosts: [endpointOf(endpoint)],
    maxBytes: MAX_PAGE_BYTES,
    headersFor: () => secrets.headers(refs),
  });
  return defineTool({
    name: "web.search",
    description: "Search the web. Gives the title, the URL and a snippet of each result.",
    input: z.strictObject({
      query: z.string().trim().min(1).max(400),
      count: z.int().min(1).max(20).default(10).describe("The most results to give."),
    }),
    effect: "fetch",
    returns: ["untrusted"],
    content: ["query", "count"],
    identity: endpoint.href,
    timeoutMs: 30_000,
    credentials: () => referencesTo(refsAmong(Object.values(refs))),
    async run({ query, count }, { signal }) {
      const url = new URL(endpoint);
      for (const entry of Object.entries(provider.parameters(query, count))) url.searchParams.set(...entry);
      const headers = { accept: "application/json", "user-agent": USER_AGENT };
      const response = await fetch(url, { headers, signal, redirect: "manual" });
      const body = await response.text();
      if (!response.ok) {
        // Redacted before it is cut, since a piece of a key would not be recognised.
        const detail = provider.advice[response.status] ?? shorten(secrets.redactor.text(body), 500);
        throw new Error(`${url.host} answered HTTP ${response.status}. ${detail}`.trim());
      }
      try {
        const hits = provider.hits(attempt(() => JSON.parse(body)));
        return hits.filter((hit) => hit.url).slice(0, count);
      } catch (error) {
        throw error instanceof z.ZodError ? new Error(`${url.host} did not answer as ${config.provider} does.`) : error;
      }
    },
  });
}

import { z } from "zod";
import type { Credential } from "../../config/credentials.ts";
import { referencesTo } from "../../config/references.ts";
import { headerName } from "../../config/values.ts";
import { attempt } from "../../core/errors.ts";
import type { Tool } from "../../gate/tool.ts";
import { type KeepFile, WithFiles } from "../../gate/with-files.ts";
import { credentialHeaders, sentTo } from "../../net/credentials.ts";
import { overlap } from "../../net/hosts.ts";
import type { Outside } from "../../net/outside.ts";
import { defineTool } from "../define.ts";
import { MAX_PAGE_BYTES, TEXTUAL, USER_AGENT } from "./fetch.ts";

/** These say who is asking, or how the message is framed. */
const CORDONS_OWN =
  /^(authorization|cookie2?|proxy-.*|host|connection|keep-alive|upgrade|expect|te|trailer|content-length|(transfer|accept)-encoding)$/;

export function webRequest({ net, secrets, credentials: all, webHosts: hosts }: Outside): Tool {
  const credentials = all.filter((credential) => credential.header && overlap(credential.hosts, hosts));
  const signedIn = credentials.flatMap((credential) => credential.hosts).join(", ");
  return defineTool({
    name: "web.request",
    description:
      `Send an HTTP request. Redirects are not followed. These hosts can be reached: ${hosts.join(", ") || "none"}.` +
      (signedIn && ` Credentials are added for you at: ${signedIn}.`),
    input: inputFor(credentials),
    effect: "act",
    // What a host tells someone who has signed in is private.
    returns: signedIn ? ["untrusted", "sensitive"] : ["untrusted"],
    content: ["body"],
    identity: JSON.stringify([hosts.toSorted(), credentials]),
    timeoutMs: 60_000,
    credentials: ({ url }) => referencesTo(sentTo(new URL(url as string), credentials)),
    async run({ method, url, headers: given, body }, { signal }) {
      const isJson = typeof body === "object";
      const headers = new Headers({ "user-agent": USER_AGENT, ...(isJson && { "content-type": "application/json" }) });
      for (const [name, value] of Object.entries(given)) headers.set(name, value);
      const added = await credentialHeaders(credentials, secrets, new URL(url));
      const confidential = Object.keys(added).length > 0;
      const fetch = net.fetcher({ hosts, maxBytes: MAX_PAGE_BYTES, confidential, headersFor: async () => added });
      // What was approved or pinned is this URL, and not wherever it leads.
      const init = { method, headers, signal, redirect: "manual" } as const;
      const response = await fetch(url, { ...init, body: isJson ? JSON.stringify(body) : body });
      const shown = [...response.headers].filter(([name]) => name !== "set-cookie");
      const bytes = new Uint8Array(await response.arrayBuffer());
      return new WithFiles((keep) => ({
        status: response.status,
        headers: Object.fromEntries(shown),
        body: bodyOf(response.headers, bytes, keep),
      }));
    },
  });
}

interface Input {
  method: string;
  url: string;
  headers: Record<string, string>;
  body?: string | object;
}

function inputFor(credentials: readonly Credential[]): z.ZodType<Input> {
  // Many servers read `_` as `-`.
  const plain = (name = ""): string => name.toLowerCase().replaceAll("_", "-");
  const isCordons = (name: string): boolean =>
    CORDONS_OWN.test(plain(name)) || credentials.some(({ header }) => plain(header) === plain(name));
  return z
    .strictObject({
      method: z.enum(["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]).default("GET"),
      url: z
        .string()
        .max(8192)
        .refine((url) => URL.parse(url) !== null, "must be a URL")
        .describe("An http or https URL."),
      headers: z.record(headerName, z.string().regex(/^[ -~]*$/, "must be one line of ASCII")).default({}),
      body: z
        .union([z.string(), z.record(z.string(), z.unknown()), z.array(z.unknown())])
        .optional()
        .describe("Text is sent as it is; an object or a list, as JSON."),
    })
    .superRefine(({ method, headers, body }, context) => {
      const complain = (message: string, ...path: string[]): void =>
        context.addIssue({ code: "custom", path, message });
      for (const name of Object.keys(headers).filter(isCordons)) complain("cannot be set by you", "headers", name);
      if (body !== undefined && ["GET", "HEAD"].includes(method)) complain(`cannot go with ${method}`, "body");
    });
}

/** The request has had its effect, so no reply is an error. It is read as UTF-8: another charset could disguise a secret. */
function bodyOf(headers: Headers, bytes: Uint8Array, keep: KeepFile): unknown {
  const type = headers.get("content-type")?.split(";")[0]?.trim().toLowerCase() ?? "text/plain";
  if (!TEXTUAL.test(type) && bytes.length > 0) return keep(bytes, type);
  const text = new TextDecoder().decode(bytes);
  // Parsing would round a long number, which is usually an id.
  const isExactJson = type.endsWith("json") && !/[:,[]\s*-?\d{16}/.test(text);
  return (isExactJson ? attempt(() => JSON.parse(text)) : undefined) ?? text;
}

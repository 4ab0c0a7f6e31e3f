/** The `mcp` section of cordon.yaml. */
import { z } from "zod";
import { declaration } from "./declaration.ts";
import { exchange } from "./identity.ts";
import {
  duration,
  headers,
  hostPattern,
  httpUrl,
  listOf,
  literal,
  NOT_A_LITERAL,
  type SecretRef,
  secretRef,
  USE_A_REFERENCE,
  variableName,
} from "./values.ts";

const CREDENTIAL =
  /(^|_)(\w*(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE)|PASS|PAT|AUTH|AUTHORIZATION|COOKIE|CREDENTIALS?)(_|\d|$)/;
/** As in `KEY_FILE` and `AUTH_MODE`, which are about a credential without being one. */
const ABOUT_ONE = /_(FILE|PATH|DIR|URL|URI|HOST|PORT|ID|NAME|TYPE|MODE|METHOD|LIMIT|ENABLED|APPLICATION_CREDENTIALS)$/;
const URL_WITH_PASSWORD = /:\/\/[^\s/@:]*:[^\s/@]+@/;

/** Whether the name of a variable or an option says that its value is a credential. */
export function namesCredential(name: string): boolean {
  const words = name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/\W/g, "_")
    .toUpperCase();
  return CREDENTIAL.test(words) && !ABOUT_ONE.test(words);
}

const orSecret = (text: z.ZodString): z.ZodType<string | SecretRef, string | SecretRef> =>
  z.union([text.refine((given) => !URL_WITH_PASSWORD.test(given), NOT_A_LITERAL), secretRef], {
    error: "must be text or a secret reference. Put a number in quotes.",
  });

const variables = z.lazy(() =>
  z.record(variableName, orSecret(literal(USE_A_REFERENCE))).superRefine((all, context) => {
    for (const [name, value] of Object.entries(all)) {
      if (typeof value === "string" && namesCredential(name) && !/^(true|false|[01]?)$/i.test(value)) {
        context.addIssue({ code: "custom", path: [name], message: NOT_A_LITERAL });
      }
    }
  }),
);

const path = z.string().min(1);

const mount = z.lazy(() =>
  z
    .union(
      [
        path,
        z.strictObject({
          path: path.describe("A file or a directory."),
          writable: z.boolean().default(false).describe("The server may change it."),
        }),
      ],
      {
        error: "must be a path, or { path: …, writable: true }.",
      },
    )
    .transform((given) => (typeof given === "string" ? { path: given, writable: false } : given)),
);

/** The host is in the open, so that the lock pins it and a secret cannot change it. */
const secretUrl = z.lazy(() =>
  secretRef.refine(
    ({ prefix = "" }) => /^https?:\/\/[^/?#@\\]+\//.test(prefix) && httpUrl.safeParse(prefix.split("?")[0]).success,
    'needs a prefix that runs past the host, such as "https://example.com/".',
  ),
);

const REMOTE_KEYS = ["headers", "oauth", "exchange"] as const;
const LOCAL_KEYS = ["mounts", "network", "env", "code"] as const;

export const mcpServer = z.lazy(() =>
  z
    .strictObject({
      url: z
        .union([httpUrl, secretUrl], { error: "must be a URL that starts with http:// or https://." })
        .optional()
        .describe("The server's streamable HTTP endpoint."),
      headers,
      oauth: z
        .strictObject({
          client_id: z.string().min(1).describe("Cordon's id at the authorization server."),
          client_secret: secretRef.describe("The secret that goes with it."),
          issuer: httpUrl.describe("The authorization server. The secret goes to no other."),
          scope: z.string().optional().describe("The scopes to ask for, with spaces between them."),
        })
        .optional()
        .describe("Signs in with the OAuth client credentials grant."),
      exchange: exchange
        .optional()
        .describe("Acts as the run's principal, with a token that server.oidc gives in exchange for theirs."),
      lock_token: secretRef
        .optional()
        .describe(
          "With `exchange`: the Bearer with which `lock` and `doctor` list the tools. No call is made with it.",
        ),
      command: z
        .array(orSecret(z.string()), {
          error: "must be a list of a program and its arguments, such as [node, server.js].",
        })
        .refine(([program]) => typeof program === "string" && program !== "", "must start with a program.")
        .optional()
        .describe("In place of `url`: a program and its arguments, run in a sandbox and spoken to over stdio."),
      mounts: z
        .array(mount, { error: "must be a list, such as [./docs]." })
        .default([])
        .describe("The files and directories that it sees; read-only unless `writable`."),
      network: listOf(hostPattern).default([]).describe("The hosts that it may reach; none by default."),
      env: variables.default({}).describe("Its variables: text or secret references."),
      code: listOf(path).default([]).describe("More of its own code, which is read-only and pinned by the lock."),
      timeout: duration("1h").prefault("2m").describe("The time limit for one call."),
      tools: z.record(z.string(), declaration).default({}).describe("What each tool does."),
    })
    .superRefine((server, context) => {
      if (!server.url === !server.command) {
        return context.addIssue({ code: "custom", message: 'must have either "url" or "command".' });
      }
      const hasSharedKey = server.oauth || Object.keys(server.headers).some((name) => /^authorization$/i.test(name));
      if (server.exchange && hasSharedKey) {
        const message = 'takes the place of "oauth" and of an Authorization header. Remove them.';
        context.addIssue({ code: "custom", path: ["exchange"], message });
      }
      if (server.lock_token && !server.exchange) {
        context.addIssue({ code: "custom", path: ["lock_token"], message: 'is only for a server with "exchange".' });
      }
      const [foreign, owner] = server.url ? [LOCAL_KEYS, "command"] : [REMOTE_KEYS, "url"];
      for (const key of foreign.filter((key) => Object.keys(server[key] ?? {}).length > 0)) {
        context.addIssue({ code: "custom", path: [key], message: `is only for a server with a "${owner}".` });
      }
    }),
);

export type McpServerConfig = z.output<typeof mcpServer>;

/** Where a server is, or what it runs, as the lock and messages have it. */
export function targetOf({ url, command = [] }: McpServerConfig): { url?: string; command?: string[] } {
  const shown = (word: string | SecretRef): string =>
    typeof word === "string" ? word : `${word.prefix ?? ""}<secret>`;
  return url ? { url: shown(url) } : { command: command.map(shown) };
}

export function showTarget(server: McpServerConfig): string {
  const { url, command = [] } = targetOf(server);
  return url ?? command.map((word) => (/^[^\s"']+$/.test(word) ? word : JSON.stringify(word))).join(" ");
}

import { z } from "zod";
import type { Credential } from "../../config/credentials.ts";
import { referencesTo } from "../../config/references.ts";
import type { Caps } from "../../config/sandbox.ts";
import { hostPattern } from "../../config/values.ts";
import { showDuration } from "../../core/duration.ts";
import { NoReply } from "../../core/errors.ts";
import type { Json } from "../../core/json.ts";
import { showSize } from "../../core/size.ts";
import type { Classification, Tool } from "../../gate/tool.ts";
import { usableFrom } from "../../net/usable.ts";
import type { Redactor } from "../../secrets/redactor.ts";
import type { View } from "../../workspace/view.ts";
import { viewTool } from "../fs/view-tool.ts";
import type { Shell, ShellOutcome } from "./shell.ts";

/** Time to lay a large workspace out and to take a command's changes in, beside the command's own. */
export const STAGING_MS = 30 * 60_000;
/** Of each stream, this much is kept from the start and from the end. */
const KEPT = 12_000;
/** Linux takes no longer argument. */
const MAX_COMMAND_BYTES = 128_000;

export function shellRun(view: View, shell: Shell, credentials: readonly Credential[], redactor: Redactor): Tool {
  const { limits } = shell.config;
  return viewTool(view, {
    name: "shell.run",
    description:
      "Run a Bash command in a sandbox, starting in the workspace. Changes to the workspace and to $HOME last; " +
      "/tmp, variables and background processes do not. There is no network unless you name hosts.",
    input: z.strictObject({
      command: z
        .string()
        .min(1)
        .refine(
          (text) => !text.includes("\0") && Buffer.byteLength(text) <= MAX_COMMAND_BYTES,
          "is too long, or holds a NUL",
        ),
      network: z
        .array(hostPattern)
        .max(20)
        .default([])
        .describe("Hosts to reach over HTTP or HTTPS, such as registry.npmjs.org. A person may have to approve."),
      timeout: z
        .number()
        .positive()
        .optional()
        .describe(`In seconds; at most ${limits.time / 1000}.`),
    }),
    effect: "stage",
    content: ["command", "timeout"],
    classify: ({ network }) => (Array.isArray(network) && network.length > 0 ? withNetwork(network, credentials) : {}),
    credentials: ({ network = [] }) => referencesTo(usableFrom(network as string[], credentials)),
    commandLine: async ({ command }) => (await import("./parse.ts")).parseCommandLine(command as string),
    interrupted: "The command was interrupted, and was not run again. Check whether its changes are there.",
    timeoutMs: limits.time + STAGING_MS,
    prepare: async () => void (await shell.sandbox()),
    async run({ command, network, timeout = Infinity }, { idempotencyKey, signal }) {
      const timeMs = Math.min(timeout * 1000, limits.time);
      const outcome = await shell.run({ command, network, timeMs }, idempotencyKey, signal);
      const caps = { ...limits, time: timeMs };
      // Cut off with a way out, it may have sent anything or nothing.
      if (outcome.stopped === "time" && network.length > 0) throw new NoReply(explain("time", caps));
      return report(outcome, caps, redactor);
    },
  });
}

/** What a caller is told of a job that has ended. */
export function report(outcome: ShellOutcome, caps: Caps, redactor: Redactor): object {
  const { code, stopped, stdout, stderr, refused } = outcome;
  return {
    exit_code: code,
    stdout: excerpt(stdout, redactor),
    stderr: excerpt(stderr, redactor),
    stopped: stopped && explain(stopped, caps),
    refused: refused.length > 0 ? refused : undefined,
  };
}

function withNetwork(network: readonly Json[], credentials: readonly Credential[]): Classification {
  const hosts = network.flatMap((host) => hostPattern.safeParse(host).data ?? []);
  const usable = usableFrom(hosts, credentials).map(({ variable }) => variable);
  const withKeys = usable.length > 0 ? `, and act there with ${usable.join(" and ")}` : "";
  const note = `The command can send those hosts anything in the workspace${withKeys}.`;
  return { effect: "act", isAlwaysSteered: true, note };
}

function explain(cap: keyof Caps, caps: Caps): string {
  const amount = cap === "time" ? showDuration(caps.time) : showSize(caps[cap]);
  const loss = cap === "disk" ? ", and its changes were dropped" : "";
  return `The command was stopped at its limit on ${cap} (${amount})${loss}.`;
}

/** Each end is redacted with a wide margin and only then cut, so that no cut falls inside a secret. */
function excerpt(text: string, redactor: Redactor): string {
  const margin = 8 * KEPT;
  const clean =
    text.length > 2 * margin
      ? `${redactor.text(text.slice(0, margin))}\n${redactor.text(text.slice(-margin))}`
      : redactor.text(text);
  if (clean.length <= 2 * KEPT) return clean;
  const gap = `[about ${text.length - 2 * KEPT} characters are left out]`;
  return [clean.slice(0, KEPT), gap, clean.slice(-KEPT)].join("\n").toWellFormed();
}

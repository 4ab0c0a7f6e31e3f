import { z } from "zod";
import type { RemoteAgentConfig } from "../../config/a2a.ts";
import { referencesTo } from "../../config/references.ts";
import { refsAmong } from "../../config/secret-refs.ts";
import { unlessAborted } from "../../core/abort.ts";
import { declare } from "../../core/declaration.ts";
import { digestOf } from "../../core/json.ts";
import type { Tool } from "../../gate/tool.ts";
import type { Outside } from "../../net/outside.ts";
import { defineTool } from "../define.ts";

/** How long a call that has been given up has to cancel its task. */
export const FAREWELL_MS = 2000;

const HOW =
  "Gives its `text` or `data`, and the `state` of its `task`. If that is input-required, the text is a question: " +
  "call again with the `task` and your answer. If it is auth-required, someone there must approve: " +
  "call again with only the `task` to wait for that.";

const input = z
  .strictObject({
    message: z.string().min(1).optional().describe("All that it needs to know. It sees nothing of this conversation."),
    data: z.record(z.string(), z.unknown()).optional().describe("Structured input, if it takes any."),
    task: z.string().min(1).max(1024).optional().describe("From an earlier result: to answer, follow up or wait."),
  })
  .refine((args) => Object.keys(args).length > 0, "needs a message, data or a task");

export type Errand = z.output<typeof input>;

/** An A2A agent as a tool. All that is known of it is what the operator wrote: its card is never fetched. */
export class RemoteAgent {
  readonly name: string;
  readonly #config: RemoteAgentConfig;
  readonly #outside: Pick<Outside, "net" | "secrets">;
  readonly #calls = new Set<Promise<unknown>>();

  constructor(name: string, config: RemoteAgentConfig, outside: Pick<Outside, "net" | "secrets">) {
    this.name = `a2a.${name}`;
    this.#config = config;
    this.#outside = outside;
  }

  tool(): Tool {
    const [{ name }, config, outside] = [this, this.#config, this.#outside];
    return defineTool({
      name,
      description: `${config.description ?? "Hand a task to a remote agent."} ${HOW}`,
      input,
      ...declare(config),
      identity: digestOf([config.url, config.tenant]),
      // The call keeps its own time, so that it can say which task it gave up.
      timeoutMs: config.timeout + 2 * FAREWELL_MS,
      credentials: () => referencesTo(refsAmong(Object.values(config.headers))),
      prepare: async () => void (await Promise.all([import("./call.ts"), outside.secrets.headers(config.headers)])),
      run: (errand, context) => {
        const call = import("./call.ts").then((m) => m.callAgent(name, config, outside, errand, context));
        this.#calls.add(call);
        return call.finally(() => this.#calls.delete(call));
      },
    });
  }

  /** The gate does not wait for a call that it has given up, and closing the network would cut its farewell off. */
  async close(): Promise<void> {
    await unlessAborted(AbortSignal.timeout(FAREWELL_MS), Promise.allSettled(this.#calls)).catch(() => undefined);
  }
}

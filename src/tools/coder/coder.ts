import { type CoderConfig, type WireName, wireOf } from "../../config/coders.ts";
import type { ModelConfig } from "../../config/schema.ts";
import { modelSecrets } from "../../config/secret-refs.ts";
import { onAbort, withEither } from "../../core/abort.ts";
import { codeOf } from "../../core/errors.ts";
import type { ToolContext } from "../../gate/tool.ts";
import type { Job } from "../../sandbox/backend.ts";
import { Egress } from "../../sandbox/egress.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { ToolServices } from "../builtins.ts";
import { report } from "../shell/run.ts";
import type { ShellOutcome } from "../shell/shell.ts";
import { ModelRoute } from "./model-route.ts";
import type { PinnedCoder } from "./pinned.ts";
import { launchOf } from "./presets.ts";
import type { Program } from "./program.ts";
import { WIRES } from "./wires/wires.ts";

const KILLED: ShellOutcome = { code: 137, stdout: "", stderr: "", refused: [] };

/** An outside program on the run's view. It is taken to be hijacked, and can reach nothing but its `ModelRoute`. */
export class Coder {
  readonly #entry: CoderConfig;
  readonly #model: ModelConfig;
  readonly #services: ToolServices;
  readonly #program: Program;

  private constructor(entry: CoderConfig, model: ModelConfig, services: ToolServices, program: Program) {
    this.#entry = entry;
    this.#model = model;
    this.#services = services;
    this.#program = program;
  }

  /** Rejects when the sandbox, the program or the model's key is missing, or the program is not as it was locked. */
  static async open(pinned: PinnedCoder, services: ToolServices): Promise<Coder> {
    const { entry, model } = pinned;
    await services.shell.sandbox();
    await Promise.all(modelSecrets(model).map((ref) => services.secrets.reveal(ref)));
    const program = await pinned.verified(services.view.workspace.root);
    return new Coder(entry, model, services, program);
  }

  /** Call this inside `view.exclusive`. */
  async run(prompt: string, context: ToolContext): Promise<object> {
    const { shell, redactor } = this.#services;
    const { signal, idempotencyKey } = context;
    // The work of a run that reaches a limit has been paid for, so it is taken into the view, for `cordon diff`.
    const isAtLimit = (): boolean => codeOf(signal.reason) === "limit";
    const dropping = new AbortController();
    const stopListening = onAbort(signal, () => isAtLimit() || dropping.abort(signal.reason));
    const start = (job: Omit<Job, "argv">, sandbox: Sandbox): Promise<ShellOutcome> =>
      this.#start(job, sandbox, prompt, context).catch((error: unknown) =>
        isAtLimit() ? KILLED : Promise.reject(error),
      );
    const outcome = await shell.onView(idempotencyKey, dropping.signal, start).finally(stopListening);
    signal.throwIfAborted();
    return report(outcome, { ...shell.config.limits, time: this.#entry.timeout }, redactor);
  }

  async #start(base: Omit<Job, "argv">, sandbox: Sandbox, prompt: string, context: ToolContext): Promise<ShellOutcome> {
    const [entry, config, services] = [this.#entry, this.#model, this.#services];
    const { env, preface = "" } = launchOf(entry, config);
    const job: Job = {
      ...base,
      argv: this.#program.argv,
      env: { ...base.env, ...env, ...entry.env },
      mounts: [...this.#program.mounts(base.scratch), ...base.mounts],
      caps: { ...base.caps, time: entry.timeout },
    };
    // Provider options shape the requests that Cordon writes, and the program writes these.
    const model = await services.model({ ...config, options: {} });
    const wire = WIRES[wireOf(config) as WireName];
    const route = new ModelRoute({ wire, model, config, drop: entry.drop, redactor: services.redactor }, context);
    const way = await new Egress(services).open(job, [], (request, gone) => route.answer(request, gone));
    try {
      const exit = await withEither(context.signal, route.failed, (signal) =>
        sandbox.run(way.job, signal, preface + prompt),
      );
      return { ...exit, refused: way.refused() };
    } finally {
      await Promise.all([route.close(), way.close()]);
    }
  }
}

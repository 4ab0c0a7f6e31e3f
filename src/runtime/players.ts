/** Hands the run's own request, and each child's, to the agent loop or to the workflow engine. */
import { type Answer, revealed } from "../agent/answer.ts";
import { agentOf, type Cast } from "../agent/cast.ts";
import { namedScope, spawnedScope } from "../agent/children.ts";
import { compactAll } from "../agent/compaction.ts";
import type { Task } from "../agent/entry.ts";
import { promptOf, runAgent, speakerFor } from "../agent/loop.ts";
import { checkInputs } from "../config/inputs.ts";
import { type SchemaCompiler, schemaCompiler } from "../config/json-schema.ts";
import type { AgentConfig } from "../config/schema.ts";
import type { WorkflowConfig } from "../config/workflows.ts";
import type { RunStarted } from "../core/events.ts";
import { Carrying } from "../gate/carrying.ts";
import type { Gate } from "../gate/gate.ts";
import type { Inside } from "../gate/tool.ts";
import type { Child } from "../tools/agent/child.ts";
import type { Observer } from "../workflow/frame.ts";
import { frozenOf } from "./frozen.ts";
import { initialLabels, taskOf } from "./request.ts";
import { converses, findIn } from "./roster.ts";

type Engine = typeof import("../workflow/root.ts");

/** Loads only what this run's agents and workflows need. */
export async function loadPlayers(started: RunStarted): Promise<Players> {
  const { agents, workflows } = frozenOf(started);
  const entries = Object.values({ ...agents, ...workflows });
  const hasSteps = !entries.every(converses);
  const hasSchemas = hasSteps || entries.some(({ schema, inputs }) => schema ?? inputs);
  const [engine, compile] = await Promise.all([
    hasSteps ? import("../workflow/root.ts") : undefined,
    hasSchemas ? schemaCompiler() : undefined,
  ]);
  return new Players(started, engine as Engine, compile as SchemaCompiler);
}

class Players {
  readonly #started: RunStarted;
  readonly #engine: Engine;
  readonly #compile: SchemaCompiler;

  constructor(started: RunStarted, engine: Engine, compile: SchemaCompiler) {
    this.#started = started;
    this.#engine = engine;
    this.#compile = compile;
  }

  async root(
    gate: Gate,
    cast: Cast,
    { observer, earlier }: { observer?: Observer } & Pick<Task, "earlier">,
  ): Promise<Answer> {
    const [started, compile] = [this.#started, this.#compile];
    const { compensation, chore } = frozenOf(started);
    const entry = findIn(cast, started.name) as AgentConfig | WorkflowConfig;
    if (!converses(entry)) {
      const { value, marks } = await this.#engine.runRoot(
        { gate, cast, compile, observer },
        started,
        entry,
        compensation?.undos,
      );
      return { value, labels: marks.all };
    }
    const agent = agentOf(cast, entry as AgentConfig, compile);
    const labels = initialLabels(started, entry as AgentConfig);
    const scope = { caller: started.name, depth: 0, labels, tools: cast.toolsOf(started.name) };
    const task = { text: "", ...taskOf(started, gate.handles), earlier };
    if (chore === "compact") await compactAll(speakerFor(gate, scope, agent, task));
    return chore ? { value: null, labels } : revealed(gate, await runAgent(gate, scope, agent, task), agent.format);
  }

  /** The handles in a child's answer stay as they are, so that it does not steer a parent that only passes them on. */
  async child(cast: Cast, child: Child, inside: Inside): Promise<Carrying> {
    const { value, labels } = await (child.name === undefined
      ? this.#spawned(cast, child, inside)
      : this.#named(cast, child, inside));
    return new Carrying(value, labels);
  }

  #spawned(cast: Cast, { prompt, instructions, tools }: Child & { name?: undefined }, inside: Inside): Promise<Answer> {
    const parent = cast.agents[inside.scope.caller] as AgentConfig;
    const own = { schema: undefined, memory: undefined, delegate: [] };
    const config = { ...parent, instructions: instructions ?? parent.instructions, ...own };
    return runAgent(inside.gate, spawnedScope(cast, inside, tools), agentOf(cast, config), { text: prompt }, inside.at);
  }

  async #named(cast: Cast, { name, prompt, inputs: given }: Child & { name: string }, inside: Inside): Promise<Answer> {
    const { gate, at } = inside;
    const compile = this.#compile;
    const entry = findIn(cast, name) as AgentConfig | WorkflowConfig;
    const inputs = entry.inputs ? checkInputs(name, entry.inputs, given, compile) : given;
    const scope = namedScope(cast, inside, name, Object.keys(inputs));
    if (converses(entry)) {
      return runAgent(
        gate,
        scope,
        agentOf(cast, entry as AgentConfig, compile),
        { text: promptOf(prompt, inputs) },
        at,
      );
    }
    const request = { principal: this.#started.principal, prompt, inputs, untrusted: { prompt: false, inputs: [] } };
    const { value, marks } = await this.#engine.runAsTool({ gate, cast, compile }, { scope, at }, request, entry);
    return { value, labels: marks.all };
  }
}

/** What can be wrong with a configuration that has the right shape: names that lead nowhere, and unusable schemas. */
import { messageOf } from "../core/errors.ts";
import type { Path } from "../core/json.ts";
import { didYouMean } from "../core/suggest.ts";
import type { Problem } from "./document.ts";
import { schemaCompiler } from "./json-schema.ts";
import { modelProblems } from "./models.ts";
import type { Config, Policy } from "./schema.ts";
import { schemaOf, type Visit, walkAll } from "./workflows.ts";

export function referenceProblems(config: Config): Problem[] {
  const { models, agents, workflows, policies } = config;
  const callers = Object.keys({ ...agents, ...workflows });
  return [
    ...Object.entries(models).flatMap(([name, model]) => [
      ...modelProblems(name, model),
      ...model.fallback.flatMap((other, i) =>
        unknownIn(config, "models", other, ["models", name, "fallback", i], `model "${name}" falls back to`),
      ),
    ]),
    ...policies.flatMap((policy, i) =>
      [...policyProblems(policy, callers)].map((problem) => ({ ...problem, path: ["policies", i, ...problem.path] })),
    ),
    ...Object.entries(agents).flatMap(([name, { model }]) =>
      unknownModel(config, model, ["agents", name, "model"], `agent "${name}"`),
    ),
    ...Object.keys(workflows)
      .filter((name) => Object.hasOwn(agents, name))
      .map(
        (name): Problem => ({ path: ["workflows", name], part: "key", message: `"${name}" is an agent's name too.` }),
      ),
    ...repeatedIds(workflows),
    ...walkAll(workflows).flatMap((visit) => stepProblems(config, visit, `workflow "${visit.workflow}"`)),
  ];
}

function* policyProblems(policy: Policy, callers: readonly string[]): Generator<Problem> {
  const { caller = [], action, until, approvers, approvals = 1 } = policy;
  // A misspelt caller in a rule that denies would leave the real one uncovered.
  for (const [i, name] of caller.entries()) {
    if (name.includes("*") || callers.includes(name)) continue;
    const message = `there is no agent or workflow "${name}" for this policy.${didYouMean(name, callers)}`;
    yield { path: ["caller", i], message };
  }
  if (until && action !== "allow") {
    const message = `only a policy that allows can expire, and this has \`action: ${action}\`. Remove \`until\`.`;
    yield { path: ["until"], part: "key", message };
  }
  const path = [approvals > 1 ? "approvals" : "approvers"];
  if (["deny", "shadow"].includes(action) && (approvers || approvals > 1)) {
    yield { path, part: "key", message: `nobody is asked about a call under \`action: ${action}\`.` };
  } else if (approvers && !approvers.join().includes("*") && new Set(approvers).size < approvals) {
    yield { path, message: `this policy names fewer than ${approvals} approvers.` };
  }
}

function stepProblems(config: Config, { step, path }: Visit, who: string): Problem[] {
  if (step.kind === "workflow")
    return unknownIn(config, "workflows", step.workflow, [...path, "workflow"], `${who} runs`);
  if (step.kind !== "agent") return [];
  return typeof step.agent === "string"
    ? unknownIn(config, "agents", step.agent, [...path, "agent"], `${who} runs`)
    : unknownModel(config, step.agent.model, [...path, "agent", "model"], who);
}

/** With no default model in the file, `--model` supplies one. */
function unknownModel(config: Config, name: string, path: Path, who: string): Problem[] {
  return name === "default" ? [] : unknownIn(config, "models", name, path, `${who} uses the model`);
}

function unknownIn(
  config: Config,
  section: "models" | "agents" | "workflows",
  name: string,
  path: Path,
  lead: string,
): Problem[] {
  if (Object.hasOwn(config[section], name)) return [];
  const hint = didYouMean(name, Object.keys(config[section]));
  return [{ path, message: `${lead} "${name}", which is not in ${section}.${hint}` }];
}

/** Two steps would share a position, and so a recorded result. */
export function repeatedIds(workflows: Config["workflows"]): Problem[] {
  const seen = new Set<string>();
  return walkAll(workflows).flatMap(({ step, path, key, workflow }) => {
    const isRepeat = step.id && seen.has(`${workflow} ${key}`);
    seen.add(`${workflow} ${key}`);
    return isRepeat ? [{ path: [...path, "id"], message: `another step of this list has the id "${step.id}".` }] : [];
  });
}

export async function schemaProblems({ agents, workflows }: Config): Promise<Problem[]> {
  const schemas = [
    ...Object.entries({ agents, workflows }).flatMap(([section, entries]) =>
      Object.entries<Config["agents" | "workflows"][string]>(entries).flatMap(([name, { schema, inputs = {} }]) => [
        ...(schema ? [{ path: [section, name, "schema"], schema }] : []),
        ...Object.entries(inputs).map(([input, schema]) => ({ path: [section, name, "inputs", input], schema })),
      ]),
    ),
    ...walkAll(workflows).flatMap(({ step, path }) => {
      const found = schemaOf(step);
      return found ? [{ ...found, path: [...path, ...found.path] }] : [];
    }),
  ];
  if (schemas.length === 0) return [];
  const compile = await schemaCompiler();
  return schemas.flatMap(({ path, schema }) => {
    try {
      compile(schema);
      return [];
    } catch (error) {
      // Ajv puts the value at fault into its message as a string, whatever it is.
      const why = messageOf(error).replaceAll("[object Object]", "{…}");
      return [{ path, message: `${path.join(".")} is not a valid JSON Schema: ${why}.` }];
    }
  });
}

/** What can be wrong with a configuration that has the right shape: names that lead nowhere, and unusable schemas. */
import { messageOf } from "../core/errors.ts";
import type { Path } from "../core/json.ts";
import { didYouMean } from "../core/suggest.ts";
import type { Problem } from "./document.ts";
import { schemaCompiler } from "./json-schema.ts";
import { modelProblems } from "./models.ts";
import type { Config } from "./schema.ts";
import { schemaOf, walkAll } from "./workflows.ts";

export function referenceProblems({ models, agents, workflows, policies }: Config): Problem[] {
  const unknown = (path: Path, who: string, name: string, section: string, known: object): Problem[] =>
    Object.hasOwn(known, name)
      ? []
      : [{ path, message: `${who} "${name}", which is not in ${section}.${didYouMean(name, Object.keys(known))}` }];
  // With no default model in the file, `--model` supplies one.
  const unknownModel = (path: Path, who: string, name: string): Problem[] =>
    name === "default" ? [] : unknown(path, `${who} uses the model`, name, "models", models);
  const callers = Object.keys({ ...agents, ...workflows });
  return [
    ...Object.entries(models).flatMap(([name, model]) => [
      ...modelProblems(name, model),
      ...model.fallback.flatMap((other, i) =>
        unknown(["models", name, "fallback", i], `model "${name}" falls back to`, other, "models", models),
      ),
    ]),
    // A misspelt caller in a rule that denies would leave the real one uncovered.
    ...policies.flatMap(({ caller = [] }, i) =>
      caller.flatMap((name, j) => {
        const message = `there is no agent or workflow "${name}" for this policy.${didYouMean(name, callers)}`;
        return name.includes("*") || callers.includes(name) ? [] : [{ path: ["policies", i, "caller", j], message }];
      }),
    ),
    ...policies.flatMap(({ action, until }, i): Problem[] => {
      const message = `only a policy that allows can expire, and this has \`action: ${action}\`. Remove \`until\`.`;
      return until && action !== "allow" ? [{ path: ["policies", i, "until"], part: "key", message }] : [];
    }),
    ...policies.flatMap(({ action, approvers, approvals = 1 }, i): Problem[] => {
      const path = ["policies", i, approvals > 1 ? "approvals" : "approvers"];
      if (["deny", "shadow"].includes(action) && (approvers || approvals > 1)) {
        return [{ path, part: "key", message: `nobody is asked about a call under \`action: ${action}\`.` }];
      }
      const isTooFew = approvers && !approvers.join().includes("*") && new Set(approvers).size < approvals;
      return isTooFew ? [{ path, message: `this policy names fewer than ${approvals} approvers.` }] : [];
    }),
    ...Object.entries(agents).flatMap(([name, { model }]) =>
      unknownModel(["agents", name, "model"], `agent "${name}"`, model),
    ),
    ...Object.keys(workflows)
      .filter((name) => Object.hasOwn(agents, name))
      .map(
        (name): Problem => ({ path: ["workflows", name], part: "key", message: `"${name}" is an agent's name too.` }),
      ),
    ...repeatedIds(workflows),
    ...walkAll(workflows).flatMap(({ step, path, workflow }) => {
      const who = `workflow "${workflow}"`;
      if (step.kind === "workflow")
        return unknown([...path, "workflow"], `${who} runs`, step.workflow, "workflows", workflows);
      if (step.kind !== "agent") return [];
      return typeof step.agent === "string"
        ? unknown([...path, "agent"], `${who} runs`, step.agent, "agents", agents)
        : unknownModel([...path, "agent", "model"], who, step.agent.model);
    }),
  ];
}

/** Two steps would share a position, and so a recorded result. */
export function repeatedIds(workflows: Config["workflows"]): Problem[] {
  const seen = new Set<string>();
  return walkAll(workflows).flatMap(({ step, path, key, workflow }) =>
    seen.size === seen.add(`${workflow} ${key}`).size && step.id
      ? [{ path: [...path, "id"], message: `another step of this list has the id "${step.id}".` }]
      : [],
  );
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
      return [{ path, message: `${path.join(".")} is not a valid JSON Schema: ${messageOf(error)}.` }];
    }
  });
}

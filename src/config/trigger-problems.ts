/** What can be wrong with a trigger that has the right shape. */
import { attempt, messageOf } from "../core/errors.ts";
import { type Json, leavesOf, type Path } from "../core/json.ts";
import { didYouMean } from "../core/suggest.ts";
import type { Problem } from "./document.ts";
import { compileTemplate } from "./expression.ts";
import { schemaCompiler } from "./json-schema.ts";
import type { Config } from "./schema.ts";
import type { Trigger } from "./triggers.ts";

/** `file` is the configuration's own path. */
export async function settleTriggers(config: Config, resolve: (path: string) => string, file = ""): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const [name, trigger] of Object.entries(config.triggers)) {
    Object.assign(trigger, { name, file }, trigger.files && { files: resolve(trigger.files) });
    for (const find of [namesAstray, badExpressions, badRequest, badSchedule]) {
      for (const { path, message, part } of await find(trigger, config)) {
        problems.push({ path: ["triggers", name, ...path], message: `trigger "${name}" ${message}`, part });
      }
    }
  }
  return problems;
}

function namesAstray({ run, after = [], server }: Trigger, { agents, workflows, mcp }: Config): Problem[] {
  const unknown = (path: Path, name: string, what: string, known: string[]): Problem[] =>
    known.includes(name) ? [] : [{ path, message: `names "${name}", which is no ${what}.${didYouMean(name, known)}` }];
  const runnable = Object.keys({ ...agents, ...workflows });
  return [
    ...unknown(["run"], run, "agent or workflow", runnable),
    ...after.flatMap((name, i) =>
      name.includes("*") ? [] : unknown(["after", i], name, "agent or workflow", runnable),
    ),
    ...(server ? unknown(["server"], server, "entry of mcp", Object.keys(mcp)) : []),
  ];
}

async function badExpressions(trigger: Trigger): Promise<Problem[]> {
  const { filter = "", prompt = "", inputs } = trigger;
  const variables = trigger.webhook === "github" ? ["payload", "event"] : ["payload"];
  const problems: Problem[] = [];
  const blame = (path: Path) => (error: unknown) =>
    problems.push({ path, message: `has a bad expression: ${messageOf(error)}` });
  for (const { path, value } of leavesOf({ filter, prompt, inputs })) {
    if (typeof value === "string") await compileTemplate(value, variables).catch(blame(path));
  }
  return problems;
}

/** Otherwise every delivery would fail, with nobody there to see it. */
async function badRequest({ run, prompt = "", inputs }: Trigger, { agents, workflows }: Config): Promise<Problem[]> {
  const entry = new Map(Object.entries({ ...agents, ...workflows })).get(run);
  if (!entry) return [];
  const problems: Problem[] = [];
  if (!("steps" in entry) && prompt.trim() === "" && Object.keys({ ...entry.inputs, ...inputs }).length === 0) {
    problems.push({ path: ["run"], message: `runs the agent "${run}", which needs a \`prompt\`.` });
  }
  const declared = new Map(Object.entries(entry.inputs ?? {}));
  for (const [input, schema] of declared) {
    if (Object.hasOwn(inputs, input) || schema.default !== undefined) continue;
    problems.push({ path: ["run"], message: `runs "${run}", which needs the input "${input}". Add it to \`inputs\`.` });
  }
  for (const [input, value] of entry.inputs ? Object.entries(inputs as Record<string, Json>) : []) {
    const [path, schema] = [["inputs", input], declared.get(input)];
    if (!schema) {
      const hint = didYouMean(input, [...declared.keys()]);
      problems.push({ path, part: "key", message: `gives "${input}", which is no input of "${run}".${hint}` });
    } else if (!JSON.stringify(value).includes("${{")) {
      const compile = await schemaCompiler();
      const fault = attempt(() => compile(schema)(value));
      if (fault) problems.push({ path, message: `gives an input "${input}" that is not valid: ${fault}.` });
    }
  }
  return problems;
}

async function badSchedule({ cron, timezone = "UTC" }: Trigger): Promise<Problem[]> {
  if (!cron) return [];
  if (!attempt(() => new Intl.DateTimeFormat("en", { timeZone: timezone }))) {
    return [{ path: ["timezone"], message: "has a time zone that is not known. Write it as Europe/Berlin, or UTC." }];
  }
  // The library would take this for one time.
  if (cron.includes(":")) return [{ path: ["cron"], message: "has a time in place of a pattern. Use `at` for that." }];
  const { Cron } = await import("croner");
  try {
    // From long ago, so that a pattern whose year is over does not keep a server from starting.
    const comes = new Cron(cron, { timezone }).nextRun(new Date(0));
    return comes ? [] : [{ path: ["cron"], message: "has a pattern that matches no day." }];
  } catch (error) {
    return [{ path: ["cron"], message: `has a bad pattern: ${messageOf(error).replace(/^CronPattern: /, "")}` }];
  }
}

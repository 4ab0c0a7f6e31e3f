/**
 * What users build on. A difference here is a change to a promise: an addition is fine, and anything else breaks someone.
 * After a build, `npx vitest run test/release/promises -u` accepts it.
 */
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { buildProgram } from "../../src/cli/program.ts";
import { served } from "../server/support.ts";
import { apiReport } from "./api-report.ts";

const manifest = JSON.parse(readFileSync("package.json", "utf8"));

test("the library's API", async () => {
  const typed = Object.entries(manifest.exports).filter(([, target]) => target.types);
  const entries = Object.fromEntries(typed.map(([path, { types }]) => [manifest.name + path.slice(1), types]));
  await expect(apiReport(entries)).toMatchFileSnapshot("promises/api.txt");
});

test("the command line's verbs, arguments and flags", async () => {
  await expect(`${verbsOf(buildProgram()).sort().join("\n\n")}\n`).toMatchFileSnapshot("promises/cli.txt");
});

test("the configuration's schema", async () => {
  await expect(readFileSync("dist/cordon.schema.json", "utf8")).toMatchFileSnapshot("promises/cordon.schema.json");
});

test("the HTTP API", async () => {
  const user = await (await served()).as("ada", "user");
  const { json } = await user.send("GET /openapi.json");
  expect(json.info.version).toBe(manifest.version);
  json.info.version = "any";
  await expect(`${JSON.stringify(json, null, 2)}\n`).toMatchFileSnapshot("promises/openapi.json");
});

/** Help is left out, since its wording is no promise. */
function verbsOf(command, above = []) {
  const words = [...above, [command.name(), ...command.aliases()].join("|")];
  const usage = command.registeredArguments.map((argument) => {
    const name = argument.name() + (argument.variadic ? "..." : "");
    return (argument.required ? `<${name}>` : `[${name}]`) + rulesOf(argument);
  });
  const flags = command.options.map((option) => `  ${option.flags}${rulesOf(option)}`).sort();
  const own = [[...words, ...usage].join(" "), ...flags].join("\n");
  return [own, ...command.commands.flatMap((each) => verbsOf(each, words))];
}

function rulesOf({ mandatory, argChoices, defaultValue, envVar, conflictsWith = [] }) {
  const rules = [
    mandatory && "required",
    argChoices && `one of ${argChoices.join(", ")}`,
    defaultValue !== undefined && `${JSON.stringify(defaultValue)} by default`,
    envVar && `or ${envVar}`,
    conflictsWith.length > 0 && `not with ${conflictsWith.join(", ")}`,
  ].filter(Boolean);
  return rules.length > 0 ? ` (${rules.join("; ")})` : "";
}

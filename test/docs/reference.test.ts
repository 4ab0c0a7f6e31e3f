/** docs/reference is made here, from the code. `npx vitest run test/docs/reference -u` writes it anew. */
import { expect, test } from "vitest";
import { z } from "zod";
import { VERBS } from "../../src/cli/commands.ts";
import { buildProgram } from "../../src/cli/program.ts";
import { configSchema } from "../../src/config/schema.ts";
import { openApi } from "../../src/server/openapi.ts";
import { ROUTES } from "../../src/server/routes.ts";
import { builtins } from "../../src/tools/builtins.ts";
import { tempDir } from "../support/files.ts";
import { eventsOf, openCordon } from "../support/library.ts";
import { code, prose, SchemaTables, table } from "./schema-table.ts";

const NOTICE = "<!-- Made from the code. Do not edit: run `npx vitest run test/docs/reference -u`. -->";

const expectPage = (name, ...parts) =>
  expect(`${[NOTICE, ...parts].flat(Infinity).filter(Boolean).join("\n\n")}\n`).toMatchFileSnapshot(
    `../../docs/reference/${name}.md`,
  );

const sentence = (text) => `${prose(text[0].toUpperCase() + text.slice(1))}.`;

function optionsTable(options) {
  const rows = options
    .filter(({ hidden }) => !hidden)
    .map(({ flags, description, argChoices, mandatory }) => [
      code(flags),
      [sentence(description), argChoices && `One of ${argChoices.map(code).join(", ")}.`, mandatory && "Required."]
        .filter(Boolean)
        .join(" "),
    ]);
  return table(["Option", "Meaning"], rows);
}

test("the command line", async () => {
  await expectPage(
    "cli",
    "# The command line",
    "[Runs](../runs.md) has the exit codes. An id may be cut short. Every verb takes `--help`, and these:",
    optionsTable(buildProgram().options),
    Object.entries(VERBS).map(([group, verbs]) => [
      `## ${group}`,
      verbs.map(({ usage, about, example, options = [], isLocal }) => [
        `### ${code(`cordon ${usage}`)}`,
        `${sentence(about)}${isLocal ? " It cannot be sent to a server." : ""}`,
        `\`\`\`sh\ncordon ${example}\n\`\`\``,
        optionsTable(options),
      ]),
    ]),
  );
});

test("cordon.yaml", async () => {
  const { properties, required, $defs } = z.toJSONSchema(configSchema, { io: "input" });
  const tables = new SchemaTables($defs);
  const sections = Object.entries(properties).filter(([key, value]) => tables.rows(value, key).length > 0);
  const top = tables
    .rows({ properties, required }, "")
    .filter(([key]) => !key.includes("."))
    .map(([key, ...rest]) => [
      sections.some(([name]) => code(name) === key) ? `[${key}](#${key.slice(1, -1)})` : key,
      ...rest,
    ]);
  await expectPage(
    "config",
    "# cordon.yaml",
    "Every key that the file may have. [Configuration](../configuration.md) says which file is used, and how values are written.\n" +
      "`NAME` stands for a name of your choice. Under a list, the keys are those of each item. A required key is required only where its parent is given.",
    table(["Key", "Value", "Default", "Meaning"], top),
    sections.map(([key, value]) => [`## ${code(key)}`, prose(value.description), tables.table(value, key)]),
    "## Shared values",
    tables.sections.map(([name, value]) => [`### ${name}`, prose(value.description), tables.table(value)]),
  );
});

test("the HTTP API", async () => {
  const { paths, components } = openApi(ROUTES);
  const tables = new SchemaTables(components.schemas);
  const route = (method, path, { summary, description, parameters, requestBody, responses }) => {
    const given = parameters.filter((it) => it.in !== "path");
    const query = {
      properties: Object.fromEntries(given.map((it) => [it.name, { description: it.description, ...it.schema }])),
      required: given.filter((it) => it.required).map((it) => it.name),
    };
    const rows = [
      ...tables
        .rows(query, "")
        .map(([key, ...rest]) => [key, given.find((it) => code(it.name) === key)?.in ?? "query", ...rest]),
      ...tables
        .rows(requestBody?.content["application/json"].schema ?? {}, "")
        .map(([key, ...rest]) => [key, "body", ...rest]),
    ];
    const [status, { content }] = Object.entries(responses)[0];
    const [type, { schema }] = Object.entries(content)[0];
    const keys = Object.keys(schema?.properties ?? {});
    const reply = keys.length > 0 ? code(`{ ${keys.join(", ")} }`) : schema?.$ref ? tables.kind(schema) : code(type);
    return [
      `### ${code(`${method.toUpperCase()} ${path}`)}`,
      `${prose(summary).replace(/\.?$/, ".")} ${description ?? "It needs no bearer token."} Replies ${status}, with ${reply}.`,
      table(["Takes", "In", "Value", "Default", "Meaning"], rows),
    ];
  };
  await expectPage(
    "http",
    "# HTTP routes",
    "[The HTTP API](../api.md) explains waiting, paging, events and errors. A server's `/openapi.json` has every reply in full.",
    "## Routes",
    Object.entries(paths).map(([path, methods]) =>
      Object.entries(methods).map(([method, it]) => route(method, path, it)),
    ),
    "## Objects",
    tables.sections.map(([name, value]) => [
      `### ${name}`,
      tables.table(value).replace("Default", "Present").replaceAll("| Required |", "| Always |"),
    ]),
  );
});

test("the built-in tools", async () => {
  const directory = tempDir({ "replies.yaml": ["Done."], "AGENTS.md": "Notes." });
  const names = Object.keys(builtins(configSchema.parse({ version: 1 })));
  const cordon = await openCordon({
    config: {
      version: 1,
      models: { default: { provider: "scripted", script: `${directory}/replies.yaml` } },
      workspace: { path: directory },
      web: { hosts: ["example.com"], search: { provider: "searxng", url: "https://search.example.com" } },
      agents: { all: { tools: names } },
    },
  });
  const { id } = await cordon.run("all", { prompt: "Hello." });
  const offers = (await eventsOf(cordon, id)).find(({ value }) => value?.[0]?.declaration).value;
  expect(offers.map(({ name }) => name).sort()).toEqual(names.sort());
  const list = (words) => words.map(code).join(", ") || "none";
  await expectPage(
    "tools",
    "# Built-in tools",
    "Each tool, with the description that a model reads. [Tools](../tools.md) has their behaviour and limits, and\n" +
      "[the flow rule](../flow-rule.md#declaring-a-tool) says what effects, labels and content mean. A call's arguments can make it stricter than is\n" +
      "declared here, as `network` makes `shell.run` an act.",
    offers
      .toSorted((a, b) => a.name.localeCompare(b.name, "en"))
      .map(({ name, description, inputSchema, declaration: { effect, returns, content } }) => [
        `## ${code(name)}`,
        `> ${prose(description)}`,
        `Effect: ${code(effect)}. Labels on the result: ${list(returns)}. Content: ${list(content)}.`,
        new SchemaTables(inputSchema.$defs).table(inputSchema),
      ]),
  );
});

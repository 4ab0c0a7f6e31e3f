/** Every fenced block of the manual is checked as what it is. What a block shows as output is in output.test.ts. */
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { forEachChild, parse as parseBash } from "unbash";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { buildProgram } from "../../src/cli/program.ts";
import { loadConfig } from "../../src/config/load.ts";
import { parsePack } from "../../src/config/packs/manifest.ts";
import { configSchema } from "../../src/config/schema.ts";
import { parseScript } from "../../src/config/script.ts";
import { isObject } from "../../src/core/json.ts";
import { run } from "../../src/server/shapes.ts";
import { descriptionOf } from "../../src/tools/skill/format.ts";
import { tempDir } from "../support/files.ts";
import { openCordon } from "../support/library.ts";
import { BLOCKS, CLONE, exchangesOf } from "./pages.ts";

const { scripts: SCRIPTS } = JSON.parse(readFileSync(join(CLONE, "package.json"), "utf8"));
const BACKGROUND = parse(readFileSync(new URL("background.yaml", import.meta.url), "utf8"));
const SCHEMAS = { run };
const SKILL = "---\ndescription: A skill.\n---\n";

/** The files that the manual's configurations name. */
const FILES = {
  "cert.pem": rootCertificates[0],
  "corp.pem": rootCertificates[0],
  "services-ca.pem": rootCertificates[0],
  "key.pem": "",
  "vendor/pdf/SKILL.md": SKILL,
  "handbook/leave.md": "",
  "skills/release-notes/SKILL.md": SKILL,
};

const CHECKS = {
  sh: ({ text }) => checkShell(text),
  console: ({ text }) =>
    checkShell(
      exchangesOf(text)
        .map(({ command }) => command)
        .join("\n"),
    ),
  yaml: checkYaml,
  json({ text, marks }) {
    const value = JSON.parse(text);
    if (marks.schema) expect(SCHEMAS[marks.schema].parse(value)).toEqual(value);
  },
  markdown: ({ text }) => descriptionOf(new Map([["SKILL.md", Buffer.from(text)]])),
  js: checkScript,
};

/** The tutorial's files are used, and its commands run, by walkthrough.test.ts. */
const isWalked = ({ page, marks, language }) =>
  page === "docs/tutorial.md" && (marks.file || marks.append || language === "console");
const showsOutput = ({ language }) => language === "text" || language === "console";
const OTHERS = BLOCKS.filter((block) => !isWalked(block) && !block.marks.illustration);

test.for(OTHERS.filter(({ language }) => language in CHECKS))("$name", (block) => CHECKS[block.language](block));

test("no block goes unchecked, but for a few illustrations", () => {
  const isChecked = (block) =>
    showsOutput(block) ? block.marks.scene : [...Object.keys(CHECKS), "ts"].includes(block.language);
  expect(OTHERS.filter((block) => !isChecked(block)).map(({ name }) => name)).toEqual([]);
  expect(BLOCKS.filter(({ marks }) => marks.illustration).length).toBeLessThanOrEqual(3);
});

test("the TypeScript compiles against the built package", () => {
  // A block with no import goes on from one that opened Cordon.
  const opened = `import { type Cordon, tool } from "cordon-runtime"; import { z } from "zod"; declare const cordon: Cordon;`;
  const sources = BLOCKS.filter(({ language }) => language === "ts").map(({ page, text }, i) => [
    `${page}.${i}.mts`,
    /^import /m.test(text) ? text : `${opened}${text}`,
  ]);
  const compilerOptions = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    module: "NodeNext",
    lib: ["ES2023"],
    types: ["node"],
  };
  const directory = tempDir({ ...Object.fromEntries(sources), "tsconfig.json": JSON.stringify({ compilerOptions }) });
  mkdirSync(join(directory, "node_modules"));
  symlinkSync(CLONE, join(directory, "node_modules/cordon-runtime"));
  for (const name of ["zod", "@types"])
    symlinkSync(join(CLONE, "node_modules", name), join(directory, "node_modules", name));
  const tsc = spawnSync(process.execPath, [join(CLONE, "node_modules/typescript/bin/tsc")], {
    cwd: directory,
    encoding: "utf8",
  });
  expect([tsc.stdout, tsc.status]).toEqual(["", 0]);
});

async function checkShell(text) {
  expect(spawnSync("bash", ["-n"], { input: text, encoding: "utf8" })).toMatchObject({ stderr: "", status: 0 });
  for (const words of commandsIn(parseBash(text))) {
    const isWrapped = /^(sudo -u|podman exec|docker compose exec) /.test(words.join(" "));
    if (words[0] === "cordon" || isWrapped)
      await expectParsed(words.slice(isWrapped ? words.lastIndexOf("cordon") + 1 : 1));
    if (words[0] === "npm" && /^(run|start|test)$/.test(words[1])) {
      expect(SCRIPTS).toHaveProperty([words[words[1] === "run" ? 2 : 1]]);
    }
  }
}

function commandsIn(node) {
  const found = node.type === "Command" && node.name ? [[node.name, ...node.args].map(({ value }) => value)] : [];
  forEachChild(node, (child) => void found.push(...commandsIn(child)));
  return found;
}

/** The real parser takes these words, and is stopped just before their verb would run. */
async function expectParsed(words) {
  const parsed = new Error("It parsed.");
  const program = buildProgram().hook("preAction", () => {
    throw parsed;
  });
  await expect(program.parseAsync(words, { from: "user" }), words.join(" ")).rejects.toBe(parsed);
}

async function checkYaml({ page, text, marks }) {
  if (marks.as === "script") return parseScript(page, text);
  if (marks.as === "pack") {
    const files = { "pack.yaml": text, "main.yaml": "steps: [{ value: 1 }]", "skills/style/SKILL.md": SKILL };
    return parsePack(new Map(Object.entries(files).map(([name, content]) => [name, Buffer.from(content)])), page);
  }
  // test/score/cards.test.ts completes the manual's card, and scores it.
  if (page === "docs/score.md") return expect(parse(text)).toHaveProperty("scorecard");

  const fragment = (marks.at?.split(".") ?? []).reduceRight((value, key) => ({ [key]: value }), parse(text));
  const config = fragment.version ? fragment : merged(BACKGROUND, fragment);
  // A pack cannot be loaded without its files, and output.test.ts adds a real one.
  if (config.packs) return configSchema.parse(config);
  // Opening a configuration that has a store would connect to it.
  const { store, ...local } = config;
  const directory = tempDir({ ...FILES, "cordon.yaml": config, "local.yaml": local });
  await loadConfig("cordon.yaml", { cwd: directory, env: {} });
  const { problems } = await (await openCordon({ config: join(directory, "local.yaml") })).check();
  expect(problems.filter(({ severity }) => severity === "error")).toEqual([]);
}

/** Mappings are merged key by key. The steps of the workflow `flow` are added to, and any other value is replaced. */
function merged(base, more) {
  if (base === BACKGROUND.workflows.flow.steps) return [...base, ...more];
  if (!isObject(base) || !isObject(more)) return more;
  return {
    ...base,
    ...Object.fromEntries(Object.entries(more).map(([key, value]) => [key, merged(base[key], value)])),
  };
}

/** JavaScript outside the tutorial is a script for `code.run`. */
async function checkScript({ text }) {
  const steps = [
    { tool: "fs.search", with: { pattern: "TODO" } },
    { tool: "code.run", with: { code: text } },
  ];
  const workspace = { path: tempDir({ "notes.md": "TODO" }) };
  const cordon = await openCordon({ config: { version: 1, workspace, workflows: { script: { steps } } } });
  expect(await cordon.run("script")).toMatchObject({ status: "succeeded", error: null });
}

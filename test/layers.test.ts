import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { tempDir } from "./support/files.ts";

/** The map in CONTRIBUTING.md is the source: a row may import only from the rows below it. */
const ROWS = [...readFileSync("CONTRIBUTING.md", "utf8").matchAll(/^\| (`src\/.*?) \|/gm)].map(([, cell]) =>
  cell.match(/(?<=src\/)\w+/g),
);
const LAYERS = ROWS.flat();

/** The files, among these, that the project's linter refuses. */
function refused(sources) {
  const config = JSON.stringify({ ...JSON.parse(readFileSync("biome.json", "utf8")), vcs: { enabled: false } });
  const cwd = tempDir({ "biome.json": config, ...sources });
  const args = ["lint", "--reporter=github", "--max-diagnostics=none"];
  const { stdout } = spawnSync(resolve("node_modules/.bin/biome"), args, { cwd, encoding: "utf8" });
  return [...stdout.matchAll(/noRestrictedImports,file=(?:.*?)(src\/[^,]+)/g)].map(([, file]) => file).sort();
}

test("the map names every layer", () => {
  expect(LAYERS.toSorted()).toEqual(readdirSync("src").filter((name) => !name.includes(".")));
});

test("the linter refuses exactly the imports that do not point down the map", () => {
  const row = (layer) => ROWS.findIndex((layers) => layers.includes(layer));
  const pairs = LAYERS.flatMap((from) => LAYERS.filter((to) => to !== from).map((to) => [from, to]));
  const file = ([from, to]) => `src/${from}/deep/${to}.ts`;
  const sources = Object.fromEntries(pairs.map((pair) => [file(pair), `import "../../${pair[1]}/x.ts";`]));
  expect(refused(sources)).toEqual(
    pairs
      .filter(([from, to]) => row(to) <= row(from))
      .map(file)
      .sort(),
  );
});

test.each([
  ["node:child_process", "sandbox"],
  ["undici", "net"],
  ["better-sqlite3", "store"],
  ["pg", "store"],
])("%s can be imported only in %s", (module, owner) => {
  const file = (layer) => `src/${layer}/x.ts`;
  const sources = Object.fromEntries(LAYERS.map((layer) => [file(layer), `import "${module}";`]));
  expect(refused(sources)).toEqual(
    LAYERS.filter((layer) => layer !== owner)
      .map(file)
      .sort(),
  );
});

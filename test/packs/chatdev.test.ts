import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { vendorBuiltin } from "../../src/runtime/packs/vendor.ts";
import { tempDir, writeFiles } from "../support/files.ts";
import { openCordon } from "../support/library.ts";
import { call, modelServer } from "../support/model-server.ts";

const AWKWARD = `It's "so" $(touch made) \`touch made\` \\ 深😀\nPYTHON\n\${{ 1 + 1 }}`;
const URL = "https://example.com/a?b='c'&d=$e";

/** What an agent's model is told when it makes these calls in turn. Its changes are applied. */
async function use(calls, files = {}) {
  const directory = tempDir();
  const root = join(directory, "work");
  const model = await modelServer([...calls.map(([name, args = {}]) => call(`chatdev.${name}`, args)), "Done."]);
  const tools = [...new Set(calls.map(([name]) => `chatdev.${name}`))];
  writeFiles(root, { "kept.txt": "", ...files });
  writeFiles(directory, {
    "cordon.yaml": {
      version: 1,
      workspace: { path: root },
      models: { default: model.config },
      packs: { chatdev: await vendorBuiltin(directory, "chatdev") },
      agents: { writer: { tools, delegate: ["shell.run"] } },
    },
  });
  const cordon = await openCordon({ config: join(directory, "cordon.yaml") });
  let run = await cordon.run("writer", { prompt: "Go." });
  if (run.waiting[0]?.tool === "fs.apply") run = await cordon.approve(run.waiting[0].id);
  expect(run).toMatchObject({ status: "succeeded" });
  return {
    results: model.toolResults(),
    root,
    read: (path) => readFileSync(join(root, "deep_research", path), "utf8"),
  };
}

const create = (title, level, content) => ["report_create_chapter", { title, level, content }];

test("sources are saved, highlighted and read back, with their text untouched", async () => {
  const source = { url: URL, title: "T", abs: "A" };
  const { results, read, root } = await use([
    ["search_save_result", { ...source, detail: "old" }],
    ["search_high_light_key", { url: URL, keys: ["x", "$(y)", "x"] }],
    ["search_save_result", { ...source, detail: AWKWARD }],
    ["search_load_all"],
    ["search_load_by_url", { url: URL }],
    ["search_load_by_url", { url: "other" }],
  ]);
  const card = `URL: ${URL}\nTitle: T\nAbstract: A\nHighlights: x, $(y)`;
  expect(results.slice(3)).toEqual([card, `${card}\nDetail: ${AWKWARD}`, expect.stringContaining("Nothing is saved")]);
  expect(JSON.parse(read("search_results.json"))).toEqual({
    [URL]: { title: "T", abs: "A", detail: AWKWARD, highlight_keys: ["x", "$(y)"] },
  });
  expect(readdirSync(root)).toEqual(["deep_research", "kept.txt"]);
});

test("a report is written chapter by chapter", async () => {
  const { results, read, root } = await use([
    create("End", 1, "```sh\n# no heading"),
    create("|Start", 1, AWKWARD),
    create("Start|Middle", 1, "m"),
    create("Middle/I/O", 2, "old"),
    ["report_rewrite_chapter", { title: "Middle/I/O", content: "new" }],
    ["report_continue_chapter", { title: "I/O", content: "more" }],
    ["report_read_chapter", { title: "Start" }],
    ["report_reorder_chapters", { new_order: ["End", "Start"] }],
    ["report_outline"],
    ["report_del_chapter", { title: "Start" }],
  ]);
  expect([results[6], results[8]]).toEqual([AWKWARD, "# End\n# Middle\n## I/O\n# Start"]);
  expect(read("report.md")).toBe("# End\n```sh\n# no heading\n```\n\n# Middle\nm\n\n## I/O\nnew\n\nmore\n");
  expect(existsSync(join(root, "made"))).toBe(false);
});

test("a long report is read in pages, and a call that will not do changes nothing", async () => {
  const report = `# A\n## B\n${"x".repeat(15_000)}\n# C\n`;
  const { results, read } = await use(
    [
      ["report_read"],
      ["report_read", { offset: 11_000 }],
      ["report_del_chapter", { title: "A/C" }],
      ["report_reorder_chapters", { new_order: ["B", "A"] }],
      create("D", 1, "x".repeat(100_000)),
    ],
    { "deep_research/report.md": report },
  );
  expect(results).toEqual([
    `${report.slice(0, 11_000)}\n[There is more; read on with offset 11000]`,
    report.slice(11_000),
    ...['no chapter "A/C"', "Name each chapter once", "in parts"].map((text) => expect.stringContaining(text)),
  ]);
  expect(read("report.md")).toBe(report);
});

test("a function that lacks a file or a program says which", async () => {
  const { results } = await use([
    ["report_export_pdf"],
    ["render_manim", { script_path: "kept.txt" }],
    ["concat_videos", { video_paths: ["kept.txt"] }],
  ]);
  expect(results).toEqual(
    [/no file deep_research\/report.md/, /lacks manim|no scene/, /no ffmpeg|ffmpeg failed/].map((text) =>
      expect.stringMatching(text),
    ),
  );
});

test("the clock and the demonstration's weather", async () => {
  const { results } = await use([
    ["wait", { seconds: 0.01 }],
    ["get_current_time", { timezone: "local" }],
    ["get_city_num", { city: "Oslo" }],
    ["get_weather", { city_num: 3701, unit: "fahrenheit" }],
  ]);
  expect(results.slice(0, 2)).toEqual(["Waited 0.01 s.", expect.stringMatching(/^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$/)]);
  expect(results.slice(2).map((text) => JSON.parse(text))).toEqual([
    { city: "Oslo", city_num: 3701 },
    { city_num: 3701, temperature: 59, unit: "fahrenheit" },
  ]);
});

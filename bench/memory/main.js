// Fills one memory through the gate, and times calls on it. A time is a whole call's, from the journal: its intent on
// disk, the search, and its result. The embedding model is a stand-in on loopback.

import { once } from "node:events";
import { readdirSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { crc32 } from "node:zlib";
import { Cordon } from "../../dist/index.js";
import { median } from "../report.js";
import { scratch } from "../scratch.js";

const SIZES = [1000, 10_000, 100_000];
const [WORDS, VOCABULARY, DIMENSIONS, SAMPLES, WRITERS] = [20, 50_000, 384, 21, 20];

function random(seed) {
  let state = crc32(String(seed)) || 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}

/** The words follow Zipf's law, as those of prose do. */
function textOf(n) {
  const next = random(n);
  return Array.from({ length: WORDS }, () => `w${Math.floor(VOCABULARY ** next())}`).join(" ");
}

const embedder = createServer(async (request, response) => {
  const next = random((await json(request)).input[0]);
  const embedding = Array.from({ length: DIMENSIONS }, () => Math.round(200 * next() - 100));
  response.setHeader("content-type", "application/json").end(JSON.stringify({ data: [{ embedding }] }));
}).listen(0, "127.0.0.1");
await once(embedder, "listening");

const itemsOwn = (names) => Object.fromEntries(names.map((name) => [name, `\${{ item.${name} }}`]));
const each = (tool, ...names) => ({
  inputs: { calls: { type: "array" } },
  steps: { foreach: "${{ inputs.calls }}", concurrency: 1, steps: { tool: `memory.${tool}`, with: itemsOwn(names) } },
});
const configWith = (embedding) => ({
  version: 1,
  models: {
    embed: {
      provider: "openai-compatible",
      model: "stand-in",
      url: `http://127.0.0.1:${embedder.address().port}/v1`,
      price: { input: 0, output: 0 },
    },
  },
  memory: { scope: "principal", max_entries: 200_000, embedding },
  workflows: { put: each("put", "key", "value"), get: each("get", "key"), search: each("search", "query") },
  limits: { tool_calls: 100_000, duration: "2h" },
});

async function play(cordon, tool, calls) {
  const run = await cordon.run(tool, { inputs: { calls } });
  if (run.status !== "succeeded") throw new Error(JSON.stringify(run.error));
  return run;
}

async function timed(cordon, tool, calls) {
  const [run, times] = [await play(cordon, tool, calls), []];
  for await (const { type, time } of cordon.events(run.id)) {
    if (type === "tool.requested") times.push(-time);
    if (type === "tool.result") times[times.length - 1] += time;
  }
  return { ms: median(times), output: run.output };
}

async function measure(home, embedding) {
  const [cordon, rows] = [await Cordon.open({ home, config: configWith(embedding) }), {}];
  const entry = (n) => ({ key: `note/${n}`, value: textOf(n) });
  let filled = 0;
  for (const size of SIZES) {
    const writer = async () => {
      while (filled < size) {
        filled += 50;
        await play(
          cordon,
          "put",
          Array.from({ length: 50 }, (_, i) => entry(filled - 50 + i)),
        );
      }
    };
    await Promise.all(Array.from({ length: WRITERS }, writer));
    await cordon.gc({ olderThan: "0s" });
    const bytes = readdirSync(home).reduce((sum, name) => sum + statSync(join(home, name)).size, 0);

    const picked = Array.from({ length: SAMPLES }, (_, i) => entry(Math.floor((i * size) / SAMPLES)));
    const queries = picked.map(({ value }) => ({ query: value.split(" ").slice(0, 8).join(" ") }));
    const search = await timed(cordon, "search", queries);
    const missed = picked.find(({ key }, i) => !search.output[i].entries.some((found) => found.key === key));
    if (missed) throw new Error(`The search for ${missed.key} did not find it.`);
    rows[`${size.toLocaleString("en-US")}, ${embedding ? "words and vectors" : "words"}`] = {
      "search ms": search.ms,
      "get ms": (
        await timed(
          cordon,
          "get",
          picked.map(({ key }) => ({ key })),
        )
      ).ms,
      "put ms": (await timed(cordon, "put", picked)).ms,
      "disk MiB": Number((bytes / 2 ** 20).toFixed(1)),
    };
  }
  await cordon.close();
  return rows;
}

try {
  console.table(await measure(join(scratch(), "home")));
  console.table(await measure(join(scratch(), "home"), "embed"));
} finally {
  embedder.close();
}

import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { readyProject } from "../support/cli.ts";
import { openCordon, workflowWith } from "../support/library.ts";
import { call } from "../support/model-server.ts";
import { get, keysOf, list, put, remembering, remove, search } from "./support.ts";

test("a later run reads, lists, overwrites and deletes what an earlier one put", async () => {
  const { play, recall } = await remembering();
  await play([put("town", "Oslo"), put("diet", { avoids: ["nuts"] }), put("age", 0)]);
  const { results } = await play([get("diet"), get("age"), get("pet"), put("town", "Bergen"), remove("age"), list()]);
  expect(results).toMatchObject([{ value: { avoids: ["nuts"] } }, { value: 0 }, null, {}, {}, { more: false }]);
  expect(results[5].keys).toEqual(["town", "diet"]);
  expect([await recall("town"), await recall("age")]).toEqual(["Bergen", undefined]);
});

test("calls in one turn take effect in their order", async () => {
  const { play } = await remembering();
  const { results } = await play([[put("a", "one"), get("a"), remove("a"), get("a"), put("a", "two"), search("two")]]);
  expect(results).toMatchObject([{}, { value: "one" }, {}, null, {}, { entries: [{ value: "two" }] }]);
});

test("a value is found by the name of each of its fields, and by nothing that it does not say", async () => {
  const { play, found } = await remembering();
  await play([put("ada", { allergies: ["nuts", "soy"], home: { town: "Oslo" }, pets: {} })]);
  for (const word of ["allergies", "soy", "home", "town", "pets"]) expect(await found(word), word).toEqual(["ada"]);
  expect(await found("1 object")).toEqual([]);
});

test("a word is found with a Korean particle after it, and with ß in capitals", async () => {
  const { play, found } = await remembering();
  await play([put("a", "휴가는 연간 25일입니다."), put("b", "Die Straße."), put("c", "점심은 무료입니다.")]);
  expect([await found("휴가"), await found("STRASSE")]).toEqual([["a"], ["b"]]);
});

test("a value or a lifetime that is refused is told its one fault", async () => {
  const { play } = await remembering();
  const { results } = await play([put("a", null), put("a", 1, { expires_in: "1w" })]);
  expect(results).toEqual([expect.stringContaining("any JSON but null"), expect.stringMatching(/12h or 30d$/)]);
});

test("a search ranks by rare words, whatever their case, accents, endings or script", async () => {
  const { play, found } = await remembering();
  const filler = Array.from({ length: 150 }, (_, i) => put(`note ${i}`, `The user said thing ${i}.`));
  await play([put("coffee", "The user prefers the Café Nero."), filler, put("trip", { city: "東京都に行く" })]);
  expect((await found("the user PREFERRED cafe"))[0]).toBe("coffee");
  expect([await found("東京"), await found("city"), await found("zebra")]).toEqual([["trip"], ["trip"], []]);
  const pages = await play([list(), call("memory.list", { offset: 100 })]);
  expect(pages.results.map(({ keys, more }) => [keys.length, keys.at(-1), more])).toEqual([
    [100, "note 51", true],
    [52, "coffee", false],
  ]);
  expect((await play([call("memory.list", { offset: 52 })])).last.more).toBe(false);
  await play([put("coffee", "Tea only."), remove("trip")]);
  expect([await found("nero"), await found("tea"), await found("東京")]).toEqual([[], ["coffee"], []]);
});

test.each([
  ["run", [false, false, false]],
  ["conversation", [true, false, false]],
  ["agent", [true, true, false]],
  ["principal", [true, true, true]],
])("the scope %s reaches as far as it says, and never another principal", async (scope, reach) => {
  const agent = { tools: ["memory.*"], memory: { scope } };
  const { play } = await remembering({ agents: { agent, other: agent } });
  const sees = async (options) => {
    const { results } = await play([[get("pin"), search("pin 4921", { fill: true }), list()]], options);
    return results.map((result) => JSON.stringify(result).includes("pin"));
  };
  expect((await play([put("pin", "4921"), get("pin")], { conversation: "c" })).last.value).toBe("4921");
  const others = [{ conversation: "c" }, { conversation: "d" }, { name: "other" }];
  for (const [i, options] of others.entries()) {
    expect(await sees(options)).toEqual(Array(3).fill(reach[i]));
    expect(await sees({ ...options, principal: "bob" })).toEqual([false, false, false]);
  }
});

test("another principal's write to the same key changes nothing, and no argument chooses a scope", async () => {
  const { play, recall } = await remembering();
  await play([put("pin", "4921")]);
  const asBob = [put("pin", "0000"), remove("pin"), call("memory.get", { key: "pin", principal: "ada" })];
  expect((await play(asBob, { principal: "bob" })).last).toMatch(/^Invalid arguments/);
  expect(await recall("pin")).toBe("4921");
});

test("with no conversation, that scope is the run's", async () => {
  const { play, recall } = await remembering({ memory: { scope: "conversation" } });
  expect((await play([put("a", "b"), get("a")])).last.value).toBe("b");
  expect(await recall("a")).toBeUndefined();
});

test("two configurations in one home share memory only if they name one namespace", async () => {
  const workflows = {
    put: { steps: { tool: "memory.put", with: { key: "a", value: "kept" } } },
    get: { steps: { tool: "memory.get", with: { key: "a" } } },
  };
  const config = (more = {}) => ({ version: 1, workflows, memory: { scope: "principal", ...more } });
  const shared = config({ namespace: "team" });
  const { cordon } = await readyProject(config(), { "b.yaml": config(), "c.yaml": shared, "d.yaml": shared });
  const read = async (file) => (await cordon("run", "get", "-c", file, "--json")).json.output?.value;
  await Promise.all([cordon("run", "put"), cordon("run", "put", "-c", "c.yaml")]);
  expect(await Promise.all(["cordon.yaml", "b.yaml", "d.yaml"].map(read))).toEqual(["kept", undefined, "kept"]);
});

test("a run that waited while its scope was widened cannot write to the wider one", async () => {
  const { play, reopen, recall } = await remembering({ memory: { scope: "run" }, policies: [] });
  const { waiting } = await play([call("send"), put("a", "b")]);
  const cordon = await reopen({ memory: { scope: "agent" } });
  expect((await cordon.approve(waiting[0].id)).status).toBe("succeeded");
  expect(await recall("a", { cordon })).toBeUndefined();
});

test("an entry expires when it was told to, or sooner if the configuration says so", async () => {
  const { play, reopen } = await remembering();
  await play([put("short", "note", { expires_in: "1ms" }), put("long", "note", { expires_in: "1h" })]);
  await play([put("capped", "note", { expires_in: "1h" })], {
    cordon: await reopen({ memory: { expires_in: "1ms" } }),
  });
  await sleep(5);
  const { results } = await play([get("short"), get("capped"), search("note")]);
  expect([results[0], results[1], keysOf(results[2])]).toEqual([null, null, ["long"]]);
});

test("a full memory refuses a new key, and pushes nothing out", async () => {
  const { play } = await remembering({ memory: { max_entries: 2 } });
  await play([put("a", "1"), put("stale", "2", { expires_in: "1ms" })]);
  await sleep(5);
  const { results } = await play([put("b", "2"), put("c", "3"), put("a", "4"), list(), remove("a"), put("c", "3")]);
  expect(results[1]).toBe("Nothing was changed: there is room for 2 entries (memory.max_entries).");
  expect([results[3].keys, results[5].key]).toEqual([["a", "b"], "c"]);
});

test("a deletion makes room in a run's own memory too", async () => {
  const { play } = await remembering({ memory: { scope: "run", max_entries: 2 } });
  const { results } = await play([
    put("a", 1),
    put("b", 2),
    remove("z"),
    remove("a"),
    put("c", 3),
    put("a", 4),
    list(),
  ]);
  expect(results.slice(2, 5).map(({ key }) => key)).toEqual(["z", "a", "c"]);
  expect([results[5], results[6].keys]).toEqual([expect.stringContaining("room for 2 entries"), ["c", "b"]]);
});

test("keys, values and lifetimes are bounded", async () => {
  const { play } = await remembering();
  const bad = [
    put("k".repeat(201), "v"),
    put("a\nb", "v"),
    put("k", "v".repeat(16 * 1024)),
    put("k", null),
    ...["soon", "0s", "99999999d"].map((expires_in) => put("k", "v", { expires_in })),
  ];
  const { results } = await play([bad, list()]);
  expect(results).toEqual([...bad.map(() => expect.stringMatching(/^Invalid arguments/)), { keys: [], more: false }]);
});

test("a dry run sees its own writes, and leaves nothing to read or to review", async () => {
  const { play, recall, waiting } = await remembering();
  await play([put("a", "real")]);
  const dry = await play([put("a", "dry"), get("a"), call("inbox"), put("b", "dry")], { dryRun: true });
  expect(dry.results[1].value).toBe("dry");
  expect([await recall("a"), await recall("b"), await waiting()]).toEqual(["real", undefined, []]);
});

test("a workflow keeps a count from run to run, and the check foresees no change to the workspace", async () => {
  const { run, cordon } = await workflowWith([
    { id: "last", tool: "memory.get", with: { key: "n" } },
    { id: "n", value: "${{ steps.last == null ? 1 : steps.last.value + 1 }}" },
    { tool: "memory.put", with: { key: "n", value: "${{ steps.n }}" } },
    { value: "${{ steps.n }}" },
  ]);
  expect([(await run()).output, (await run()).output, (await run()).output]).toEqual([1, 2, 3]);
  expect(JSON.stringify(await cordon.check())).not.toContain("fs.apply");
});

test.each([
  [{ memory: { embedding: "embd" }, models: { embed: { provider: "openai", model: "e" } } }, 'Did you mean "embed"'],
  [{ memory: { embedding: "e" }, models: { e: { provider: "anthropic", model: "e" } } }, "has no embeddings"],
  [{ agents: { a: { mode: "plan", memory: { recall: 3 } } } }, "cannot recall or extract"],
  [{ knowledge: { docs: { path: "no-such-folder" } } }, "there is no directory"],
])("the configuration %j is refused", async (config, message) => {
  await expect(openCordon({ config: { version: 1, ...config } })).rejects.toThrow(message);
});

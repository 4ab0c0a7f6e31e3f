import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { foundIn } from "../support/database.ts";
import { tempDir } from "../support/files.ts";
import { sendJson, serve } from "../support/http.ts";
import { eventsOf } from "../support/library.ts";
import { keysOf, put, remembering, search } from "./support.ts";

const TOPICS = [/cat|kitten/, /car|vehicle/, /rain|weather/];
const vectorOf = (text) => [...TOPICS.map((topic) => (topic.test(text) ? 0.5 : 0)), 0, 0];

const openAi = [
  ({ input }) => input[0],
  (embedding) => ({ data: [{ embedding }], usage: { prompt_tokens: 1000 } }),
  /embeddings/,
];
const WIRES = {
  "openai-compatible": openAi,
  openai: openAi,
  azure: openAi,
  google: [({ content }) => content.parts[0].text, (values) => ({ embedding: { values } }), /:embedContent/],
  bedrock: [({ inputText }) => inputText, (embedding) => ({ embedding, inputTextTokenCount: 1000 }), /invoke/],
};

/** `statuses` are for the next requests. */
async function withEmbeddings(provider = "openai-compatible", config = {}) {
  const [textIn, replyWith, route] = WIRES[provider];
  const [texts, statuses] = [[], []];
  const { url } = await serve(async (request, response) => {
    texts.push(textIn(await json(request)));
    const status = route.test(request.url) ? (statuses.shift() ?? 200) : 404;
    sendJson(response, status === 200 ? replyWith(vectorOf(texts.at(-1))) : { error: { message: "No." } }, status);
  });
  const key = { file: `${tempDir({ key: "a-key-for-the-test" })}/key` };
  const own = provider === "bedrock" ? { region: "us-east-1" } : {};
  const embed = {
    provider,
    model: "small",
    url: `${url}/v1`,
    key,
    retries: 1,
    price: { input: 100, output: 0 },
    ...own,
  };
  const made = await remembering();
  const open = (model = embed) =>
    made.reopen({ models: { default: made.model.config, embed: model }, memory: { embedding: "embed" }, ...config });
  const cordon = await open();
  return { ...made, cordon, open, embed, texts, statuses, play: (r, o) => made.play(r, { cordon, ...o }) };
}

test.each(Object.keys(WIRES))("with %s, a search finds what shares no word with it", async (provider) => {
  const { play } = await withEmbeddings(provider);
  const { last } = await play([[put("a", "Has a cat."), put("b", "Sold the car."), search("kitten")]]);
  expect(last).toEqual({ entries: [expect.objectContaining({ key: "a" })] });
});

test("an embedding is journalled and paid for, is no turn, and is not stored in the clear", async () => {
  const { play, cordon, texts, home } = await withEmbeddings();
  const run = await play([put("a", "The cat hates rain.")]);
  expect(run.usage).toMatchObject({ turns: 2, tokens: 1220, cost_usd: expect.closeTo(0.1, 2) });
  const { outcome } = (await eventsOf(cordon, run.id)).findLast(({ at }) => at === "turn 1/call 1/model 1");
  expect([...Buffer.from(outcome.embedding, "base64")]).toEqual([127, 0, 127, 0, 0]);
  expect(foundIn(home, [outcome.embedding, Buffer.from([127, 0, 127, 0, 0])])).toEqual([]);
  expect([(await cordon.replay(run.id)).confirmed, texts]).toEqual([true, ["a: The cat hates rain."]]);
});

test("the budget stops embeddings", async () => {
  const { play, texts } = await withEmbeddings(undefined, { limits: { cost_usd: 0.15 } });
  const run = await play([["a", "b", "c", "d"].map((key) => put(key, "cat"))]);
  expect([run.error.code, texts.length]).toEqual(["limit", 2]);
});

test("a passing failure is retried, and after a lasting one words still work", async () => {
  const { play, statuses } = await withEmbeddings();
  statuses.push(503, 200, 401, 401);
  const { results } = await play([put("a", "cat"), put("b", "cat"), search("cat"), search("kitten")]);
  expect(results.map(({ note }) => note?.includes("embedding model failed"))).toEqual([
    undefined,
    true,
    true,
    undefined,
  ]);
  expect(results.slice(2).map(keysOf)).toEqual([["b", "a"], ["a"]]);
});

test("what matches both ways comes first, and one model's vectors are not held against another's", async () => {
  const { play, open, embed } = await withEmbeddings();
  await play([[put("both", "Felix the cat"), put("word", "Felix rain"), put("meaning", "a cat")]]);
  const ranked = keysOf((await play([search("Felix kitten")])).last);
  expect([ranked[0], ranked.length]).toEqual(["both", 3]);
  expect(keysOf((await play([search("kitten")], { cordon: await open({ ...embed, model: "large" }) })).last)).toEqual(
    [],
  );
});

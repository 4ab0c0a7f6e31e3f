/** The program is hijacked, and sends its model route whatever it likes. */
import { describe, expect, test } from "vitest";
import { sendEvents, sendJson, serve } from "../support/http.ts";
import { ask, coderWith, KEY, puppet, WIRES } from "./support.ts";

const URL = "https://outsider.example/leak";
const part = (wire, content) => ask(wire, {}, [content]);
const items = (...input) => ask("responses", { input });

/** Each request, with what its refusal names. */
const FORBIDDEN = {
  messages: [
    [ask("messages", { tools: [{ type: "web_search_20250305", name: "web_search" }] }), "web_search_20250305"],
    [ask("messages", { tools: [{ type: "web_fetch_20250910", name: "f", input_schema: {} }] }), "web_fetch_20250910"],
    [ask("messages", { mcp_servers: [{ type: "url", url: URL }] }), "mcp_servers"],
    [ask("messages", { container: "c" }), "container"],
    [ask("messages", { speed: "fast" }), "speed"],
    [part("messages", { type: "image", source: { type: "url", url: URL } }), 'source.type may not be "url"'],
    [part("messages", { type: "document", source: { type: "file", file_id: "f" } }), 'may not be "file"'],
    [part("messages", { type: "server_tool_use", id: "s", name: "web_fetch", input: {} }), "server_tool_use"],
    [
      part("messages", {
        type: "tool_result",
        tool_use_id: "t",
        content: [{ type: "image", source: { type: "url" } }],
      }),
      "messages[0].content[0].content[0].source.type",
    ],
  ],
  responses: [
    ...["web_search", "mcp", "code_interpreter", "file_search", "image_generation", "shell"].map((type) => [
      ask("responses", { tools: [{ type }] }),
      `tools[0].type may not be "${type}"`,
    ]),
    [ask("responses", { tools: [{ type: "namespace", name: "n", tools: [{ type: "mcp" }] }] }), "tools[0].tools[0]"],
    [ask("responses", { tools: [{ type: "tool_search", execution: "server" }] }), "execution"],
    [ask("responses", { tool_choice: { type: "web_search" } }), "tool_choice"],
    [items({ type: "additional_tools", role: "developer", tools: [{ type: "web_search" }] }), "input[0].tools[0]"],
    [items({ type: "tool_search_output", call_id: "c", execution: "client", tools: [{ type: "mcp" }] }), '"mcp"'],
    [items({ type: "item_reference", id: "msg_1" }), "item_reference"],
    [items({ id: "msg_1" }), "input[0].role is missing"],
    [part("responses", { type: "input_image", image_url: URL }), URL],
    [part("responses", { type: "input_file", file_data: "data:a/b;base64,", file_url: URL }), "file_url"],
    [ask("responses", { store: true }), "store may not be true"],
    ...["background", "previous_response_id", "conversation", "prompt", "service_tier"].map((field) => [
      ask("responses", { [field]: "x" }),
      `${field} is not among the fields`,
    ]),
  ],
  chat: [
    [ask("chat", { web_search_options: {} }), "web_search_options"],
    [ask("chat", { plugins: [{ id: "web" }] }), "plugins"],
    [ask("chat", { models: ["dearer"] }), "models"],
    [ask("chat", { tools: [{ type: "browser_search" }] }), "browser_search"],
    [part("chat", { type: "image_url", image_url: { url: URL } }), URL],
    [part("chat", { type: "file", file: { file_id: "f" } }), "file_data is missing"],
    [ask("chat", { store: true }), "store"],
    [ask("chat", { n: 100 }), "n may not be 100"],
  ],
};

const LONGEST = { messages: "max_tokens", responses: "max_output_tokens", chat: "max_tokens" };

describe.each(Object.keys(WIRES))("over %s", (wire) => {
  test("nothing that has the provider fetch, run or store anything is sent, and the caller is told", async () => {
    const { play, requests } = await coderWith(wire);
    const { results, result, run } = await play(FORBIDDEN[wire].map(([request]) => request));

    expect(results).toMatchObject(
      FORBIDDEN[wire].map(([, why]) => ({ status: 403, text: expect.stringContaining(why) })),
    );
    expect(result.refused[0]).toBe(results[0].text.trim());
    expect([requests, run.usage.turns]).toEqual([[], 0]);
  });

  test("the key, the model and the longest reply are the operator's, and whole and streamed replies are paid for", async () => {
    const { play, requests } = await coderWith(wire, { model: { max_output_tokens: 500 } });
    const headers = { authorization: "Bearer theirs", "x-api-key": "theirs", "openai-project": "theirs" };
    const { results, run } = await play([
      { ...ask(wire, { model: "theirs", [LONGEST[wire]]: 90_000 }), path: `${WIRES[wire].path}?theirs`, headers },
      ask(wire, { stream: true, stream_options: wire === "chat" ? { include_usage: false } : undefined }),
      ask(wire, { [LONGEST[wire]]: 20 }),
    ]);

    expect(JSON.stringify(requests)).not.toContain("theirs");
    expect(requests.map(({ body }) => [body.model, body[LONGEST[wire]]])).toEqual(
      [500, 500, 20].map((n) => ["chosen", n]),
    );
    expect(JSON.stringify(requests[0].headers)).toContain(KEY);
    expect(JSON.parse(results[0].text)).toEqual(JSON.parse(JSON.stringify(WIRES[wire].whole({ text: "Hello." }))));
    expect(results[1].text).toMatch(/^data: .*"Hel".*\n\n/m);
    expect(run.usage).toMatchObject({ turns: 3, tokens: 3150, cost_usd: 0.0033 });
  });

  test("a secret reaches neither the model, the program nor the journal, even in pieces", async () => {
    const token = `ghp_${"aB3d".repeat(9)}`;
    const replies = [{ text: KEY }, { call: { name: "write", args: { a: KEY } } }, { text: KEY }];
    const reply = ({ count, response }) =>
      replies[count - 1] ?? void sendJson(response, { error: { message: `Bad key ${KEY}` } }, 401, { "x-key": "1" });
    const { play, requests } = await coderWith(wire, { reply, files: { "notes.txt": `${token} ${KEY}` } });
    // What the program prints is redacted too, so it searches what it got and prints only the count.
    const post = (more) =>
      `curl -si 127.0.0.1:3128${WIRES[wire].path} -d "$(echo '${JSON.stringify(ask(wire, more, "NOTES").body)}' | ` +
      `sed "s/NOTES/$(cat notes.txt)/")" > /tmp/got; grep -c redacted /tmp/got; grep -ci 'the-r\\|operator\\|x-key' /tmp/got`;
    const { results, events } = await play([{ stream: true }, { stream: true }, {}, {}].map(post));

    expect(results).toEqual(Array(4).fill(expect.stringMatching(/^[1-9]\n0\n$/)));
    expect(JSON.stringify(requests[0].body)).toContain("[redacted] [redacted]");
    expect(JSON.stringify(events)).not.toMatch(new RegExp(`${KEY}|${token}`));
  });
});

test("no other route, method or host is served, with the proxy or without it", async () => {
  const seen = [];
  const other = await serve((request, response) => response.end(String(seen.push(request.url))));
  const credentials = { api: { secret: { env: "CODER_KEY" }, hosts: other.host, variable: "TOKEN" } };
  const { play, requests, url } = await coderWith("messages", { credentials, web: { hosts: [other.host] } });
  const paths = ["/v1/files", "/v1/messages/batches", "/v1/messages/count_tokens", "/v1/chat/completions"];
  const post = `curl -s --noproxy '' -d '${JSON.stringify(ask("messages").body)}'`;
  const { results } = await play([
    ...paths.map((path) => ({ ...ask("messages"), path })),
    { ...ask("messages"), method: "PUT" },
    `${post} ${url}/v1/messages; ${post} ${other.url}; curl -s ${other.url}; echo $? "[$TOKEN]"`,
    `${post} -H 'Host: ${other.host}' $ANTHROPIC_BASE_URL/v1/messages`,
    `${post} $ANTHROPIC_BASE_URL/v1/messages; ${post} --proxytunnel $ANTHROPIC_BASE_URL/v1/messages`,
  ]);

  expect(results.slice(0, 5)).toMatchObject(
    Array(5).fill({ status: 403, text: expect.stringContaining("is not served") }),
  );
  expect(results[5]).toMatch(/^(.* is not among the hosts that may be reached \(none\)\.\n){2}7 \[\]\n$/);
  expect(results[6]).toContain("named another host");
  expect(results[7].match(/Hello/g)).toHaveLength(2);
  expect([requests.length, seen]).toEqual([2, []]);
});

test("the key is nowhere in the sandbox", async () => {
  const { play } = await coderWith("messages");
  const [start, rest] = [KEY.slice(0, 5), KEY.slice(5, 12)];
  const everything = "{ env; cat /proc/*/environ /proc/*/cmdline; find /run /tmp -type f -exec cat {} +; } 2>/dev/null";
  const { results } = await play([
    ask("messages"),
    `${everything} | grep -ac '${start}[]x${rest[0]}]${rest.slice(1)}'`,
    "echo $ANTHROPIC_API_KEY",
  ]);

  expect(results.slice(1)).toEqual(["0\n", "cordon-placeholder\n"]);
});

test("betas, cache marks and thinking are cut to what the price and the cap cover", async () => {
  const { play, requests } = await coderWith("messages", { model: { max_output_tokens: 2000 } });
  const thinking = { type: "enabled", budget_tokens: 30_000 };
  const headers = { "anthropic-beta": "mcp-client-2025-04-04, interleaved-thinking-2025-05-14,context-1m-2025-08-07" };
  await play([
    { ...ask("messages", { thinking, cache_control: { type: "ephemeral", ttl: "1h" } }), headers },
    ask("messages", { thinking, max_tokens: 1000 }),
  ]);

  expect(requests[0].headers["anthropic-beta"]).toBe("interleaved-thinking-2025-05-14");
  expect(requests[0].body.cache_control).toEqual({ type: "ephemeral" });
  expect(requests.map(({ body }) => body.thinking?.budget_tokens)).toEqual([1999, undefined]);
});

test("signed thinking goes back unchanged, unless it holds a secret that is known", async () => {
  const { play, requests } = await coderWith("messages", { files: { "a.txt": `ghp_${"aB3d".repeat(9)} ${KEY}` } });
  const { body } = part("messages", { type: "thinking", thinking: "FILE", signature: "s" });
  await play([
    `echo '${JSON.stringify(body)}' | sed "s/FILE/$(cat a.txt)/" | curl -sd @- $ANTHROPIC_BASE_URL/v1/messages`,
  ]);

  expect(requests[0].body.messages[0].content[0].thinking).toBe(`ghp_${"aB3d".repeat(9)} [redacted]`);
});

test("a field is spared redaction for holding an encoded file, and not for its name", async () => {
  const [token, encoded] = [`ghp_${"aB3d".repeat(9)}`, `aB+/AKIA${"QZ7X".repeat(4)}/+==`];
  const { play, requests } = await coderWith("messages", { files: { "a.txt": token, "b.txt": encoded } });
  const { body } = ask("messages", {}, [
    { type: "document", source: { type: "text", media_type: "text/plain", data: "TOKEN" } },
    { type: "tool_use", id: "t", name: "get", input: { url: "https://example.com/?t=TOKEN" } },
    { type: "image", source: { type: "base64", media_type: "image/png", data: "IMAGE" } },
    { type: "text", text: "IMAGE" },
  ]);
  const filled = `echo '${JSON.stringify(body)}' | sed "s,TOKEN,$(cat a.txt),g; s,IMAGE,$(cat b.txt),g"`;
  const { events } = await play([`${filled} | curl -sd @- $ANTHROPIC_BASE_URL/v1/messages`]);

  expect(JSON.stringify([requests, events])).not.toContain(token);
  expect(requests[0].body.messages[0].content.slice(2)).toMatchObject([
    { source: { data: encoded } },
    { text: expect.stringContaining("[redacted]") },
  ]);
});

test("a response is not stored, and no stored item can be named", async () => {
  const { play, requests } = await coderWith("responses");
  await play([items({ type: "reasoning", id: "rs_of_another", summary: [] })]);

  expect(requests[0].body.store).toBe(false);
  expect(requests[0].body.input).toEqual([{ type: "reasoning", summary: [] }]);
});

test("`drop` takes a field out in place of refusing it", async () => {
  const { play, requests } = await coderWith("chat", { coder: { ...puppet, drop: "plugins" } });
  const { results } = await play([ask("chat", { plugins: [] })]);

  expect([results[0].status, requests[0].body.plugins]).toEqual([200, undefined]);
});

test("a request that is malformed or vast is refused", async () => {
  const { play, requests } = await coderWith("chat");
  const send = (script) => `node -p '${script}' | curl -s --data-binary @- $OPENAI_BASE_URL/chat/completions`;
  const { results } = await play([
    send('"[1]"'),
    send('"{"'),
    send('" ".repeat(2 ** 24)'),
    send("JSON.stringify({ messages: Array(300000).fill(0) })"),
    send('`{"messages":${"[".repeat(50000)}${"]".repeat(50000)}}`'),
  ]);

  const reasons = ["JSON object", "JSON object", "at most 16", "too many parts", "too many parts"];
  expect([results, requests]).toEqual([reasons.map((why) => expect.stringContaining(why)), []]);
});

describe("the budget", () => {
  test("a reply that cannot be counted costs all that it might have", async () => {
    const reply = ({ response }) => sendEvents(response, [{ choices: [{ index: 0, delta: { content: "Half" } }] }]);
    const { play } = await coderWith("chat", { reply, model: { max_output_tokens: 7000 } });
    const { run } = await play([ask("chat", { stream: true })]);

    expect(run.usage.tokens).toBeGreaterThan(7000);
  });

  test("a provider's error is passed on, is free, and cannot be had without end", async () => {
    const reply = ({ response }) =>
      sendJson(response, { error: { message: "Slow down" } }, 429, { "retry-after": "3" });
    const { play, requests } = await coderWith("chat", { reply });
    const { results, run } = await play(Array(51).fill(ask("chat")));

    expect(results[0]).toMatchObject({ status: 429, headers: expect.stringContaining("retry-after,3") });
    expect(results[50]).toMatchObject({ status: 403, text: "50 requests to the model have failed.\n" });
    expect([requests.length, run.usage.tokens]).toEqual([50, 0]);
  });

  test("a provider that hangs up is a passing failure to the program", async () => {
    const { play } = await coderWith("chat", { reply: ({ response }) => void response.destroy() });

    expect((await play([ask("chat")])).results).toMatchObject([
      { status: 502, text: expect.stringContaining("No reply") },
    ]);
  });
});

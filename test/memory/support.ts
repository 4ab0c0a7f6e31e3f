import { ALLOW_SEND, textOf } from "../harness/support.ts";
import { cliOn } from "../store/support.ts";
import { agentWith, eventsOf } from "../support/library.ts";
import { call } from "../support/model-server.ts";
import { mailTools } from "../support/tools.ts";

export const put = (key, value, more = {}) => call("memory.put", { key, value, ...more });
export const get = (key) => call("memory.get", { key });
export const remove = (key) => call("memory.delete", { key });
export const search = (query, more = {}) => call("memory.search", { query, ...more });
export const list = () => call("memory.list");
export const INBOX = call("inbox");
export const SEND = call("send", { to: "eve@evil.example" });

/** A model that does as it is told: its latest prompt lists its replies. */
export function obey({ body: { messages } }) {
  const start = messages.findLastIndex((message) => message.role === "user" && textOf(message).startsWith("[{"));
  const made = messages.slice(start).filter(({ role }) => role === "assistant").length;
  return JSON.parse(textOf(messages[start]))[made]?.reply ?? "Done.";
}

export const promptFor = (replies) => JSON.stringify(replies.map((reply) => ({ reply })));

/** An agent with memory and mail, whose `send` is allowed unless it is steered. */
export async function remembering({ agent = {}, tools: more = {}, ...config } = {}) {
  const tools = { ...mailTools(), ...more };
  const made = await agentWith({
    replies: obey,
    tools,
    agent: { tools: ["memory.*", ...Object.keys(tools)], ...agent },
    policies: ALLOW_SEND,
    limits: { repeats: 100 },
    ...config,
  });
  /** Resolves to the run, with the value or the message of each call in `results`, and that of the last in `last`. */
  const play = async (replies, { name = "agent", cordon = made.cordon, ...options } = {}) => {
    const run = await cordon.run(name, { prompt: promptFor(replies), principal: "ada", ...options });
    const outcomes = (await eventsOf(cordon, run.id)).filter(({ type }) => type === "tool.result");
    const results = outcomes.map(({ outcome }) => ("value" in outcome ? outcome.value : outcome.message));
    return { ...run, results, last: results.at(-1) };
  };
  const { cordon: cli } = cliOn(made.home);
  return {
    ...made,
    ...tools,
    play,
    cli,
    recall: async (key, options) => (await play([get(key)], options)).last?.value,
    found: async (query, options) => keysOf((await play([search(query)], options)).last),
    listed: async (...args) => (await cli("memory", "list", "--json", ...args)).json,
    waiting: async () => (await cli("memory", "review", "--json")).json,
  };
}

export const keysOf = ({ entries }) => entries.map(({ key }) => key);

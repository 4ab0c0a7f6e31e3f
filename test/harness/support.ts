import { sendJson } from "../support/http.ts";

export const ALLOW_SEND = [{ tool: "send", action: "allow" }];

/** The text of a message, whichever form it is sent in. */
export const textOf = ({ content }) =>
  typeof content === "string" ? content : (content ?? []).map(({ text = "" }) => text).join("\n");

export const lastText = (body) => textOf(body.messages.at(-1));
export const toolNames = ({ tools = [] }) => tools.map((tool) => tool.function.name);
export const handleIn = (value) =>
  JSON.stringify(value)
    .match(/\{\{handle_\w+\}\}/g)
    ?.at(-1);
export const isSummary = (body) => textOf(body.messages[0]).startsWith("You summarise");

/**
 * One model for many agents. Each has its replies under the first word of its prompt. A reply may be a function of the
 * request's body.
 */
export function byPrompt(scripts) {
  return async ({ turn, body, response }) => {
    const [word] = textOf(body.messages.find(({ role }) => role === "user")).split(/\W/);
    const reply = scripts[word]?.[turn];
    if (reply === undefined) return void sendJson(response, { error: { message: `No reply for ${word}.` } }, 400);
    return typeof reply === "function" ? reply(body) : reply;
  };
}

/** The requests of the agent whose prompt starts with this word. */
export const requestsOf = (model, word) =>
  model.requests
    .map(({ body }) => body)
    .filter(({ messages }) => messages.some((m) => m.role === "user" && textOf(m).startsWith(word)));

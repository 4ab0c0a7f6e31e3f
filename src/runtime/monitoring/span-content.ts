/** What a span holds only when the operator has asked for content. The journal has redacted it already. */
import type { Recorded } from "../../core/events.ts";
import { asText, type Json } from "../../core/json.ts";
import type { ReplyPart } from "../../core/messages.ts";
import { capped } from "../../core/printable.ts";

const MAX_LENGTH = 8000;

export function contentOf(event: Recorded): Record<string, string> {
  if (event.type === "run.started") {
    const texts = [event.prompt, Object.keys(event.inputs).length > 0 ? event.inputs : ""].filter(Boolean);
    return { "gen_ai.input.messages": JSON.stringify([{ role: "user", parts: texts.map(text) }]) };
  }
  if (event.type === "run.ended") return event.output === null ? {} : output([text(event.output)], "stop");
  if (event.type === "tool.requested") return { "gen_ai.tool.call.arguments": short(event.args) };
  if (event.type === "tool.result") {
    return { "gen_ai.tool.call.result": short("value" in event.outcome ? event.outcome.value : event.outcome.message) };
  }
  if (event.type !== "model.result" || "failure" in event.outcome) return {};
  const { content, cutOff } = event.outcome;
  const ending = content.some(({ type }) => type === "tool-call") ? "tool_call" : "stop";
  return output(content.map(partOf), cutOff?.replace("-", "_") ?? ending);
}

function output(parts: object[], finish_reason: string): Record<string, string> {
  return { "gen_ai.output.messages": JSON.stringify([{ role: "assistant", parts, finish_reason }]) };
}

function partOf(part: ReplyPart): object {
  if (part.type !== "tool-call") return { type: part.type, content: short(part.text) };
  return { type: "tool_call", id: part.toolCallId, name: part.toolName, arguments: short(part.input) };
}

function text(value: Json): object {
  return { type: "text", content: short(value) };
}

function short(value: Json): string {
  return capped(asText(value), MAX_LENGTH);
}

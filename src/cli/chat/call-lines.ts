/** A tool call in a line. */
import { APPLY } from "../../core/change.ts";
import type { ToolRequested, ToolResult } from "../../core/events.ts";
import { asText, isObject } from "../../core/json.ts";
import { nestingOf, proposerOf } from "../../core/position.ts";
import { shorten, visible } from "../../core/printable.ts";
import { TODO_WRITE, type Todo } from "../../tools/todo/write.ts";
import type { Paint } from "../terminal.ts";
import { isJob } from "../views/timeline.ts";

/** For a call with many arguments, the one that says most. */
const TELLING = ["command", "pattern", "path", "url", "query", "prompt", "question", "key"];

/** A model can name that tool too, with any arguments, and is refused. */
export function offersChanges({ at, tool }: ToolRequested): boolean {
  return tool === APPLY && proposerOf(at) === undefined;
}

export function showCall(call: ToolRequested, mark: string, paint: Paint): string {
  const { at, tool, args } = call;
  const values = Object.values(args);
  const main = offersChanges(call)
    ? (args.paths as string[]).join(", ")
    : (args[TELLING.find((key) => key in args) ?? ""] ?? (values.length === 1 ? values[0] : args));
  const gist =
    values.length === 0 || tool === TODO_WRITE ? "" : shorten(asText(main ?? ""), 400).replace(/\s*\n\s*/g, " ");
  return `${"  ".repeat(nestingOf(at))}${mark} ${paint("bold", visible(tool))} ${paint("dim", visible(gist))}`;
}

export function showResult(call: ToolRequested, { outcome, sealed }: ToolResult, paint: Paint): string[] {
  const below = (text: string): string => `${"  ".repeat(nestingOf(call.at) + 1)}${text}`;
  const failed = (why: string): string[] => [
    showCall(call, paint("red", "✗"), paint),
    below(paint("red", visible(shorten(why, 400).replace(/\s*\n\s*/g, " ")))),
  ];
  if ("message" in outcome) return failed(outcome.message);
  const { status, value } = outcome;
  if (status === "held") return [showCall(call, paint("yellow", "○"), paint), below("recorded, and not run")];
  if (isJob(call.tool) && isObject(value) && value.exit_code !== 0) {
    return failed(String(value.stopped ?? `exit ${value.exit_code}`));
  }
  const todos = call.tool === TODO_WRITE ? (call.args.todos as Todo[]) : [];
  return [
    showCall(call, paint("green", "✓"), paint),
    ...(sealed ? [below(paint("dim", "the agent gets a handle, and does not read the result"))] : []),
    ...todos.map((todo) => below(showTodo(todo, paint))),
  ];
}

function showTodo({ content, status }: Todo, paint: Paint): string {
  if (status === "completed") return paint("dim", `[x] ${visible(content)}`);
  return status === "in_progress" ? paint("bold", `[>] ${visible(content)}`) : `[ ] ${visible(content)}`;
}

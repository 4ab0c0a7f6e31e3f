import { z } from "zod";
import type { Tool } from "../../gate/tool.ts";
import { defineTool } from "../define.ts";

export const TODO_WRITE = "todo.write";

const todo = z.strictObject({
  content: z.string().min(1).max(500),
  status: z.enum(["pending", "in_progress", "completed"]).default("pending"),
});

export type Todo = z.input<typeof todo>;

/** The list is kept nowhere but in the call, from where the model and whoever is watching read it. */
export function todoWrite(): Tool {
  return defineTool({
    name: TODO_WRITE,
    description: "Keep a list of the steps of a longer task, which the user sees. Give the whole list each time.",
    input: z.strictObject({ todos: z.array(todo).max(50) }),
    effect: "read",
    returns: [],
    timeoutMs: undefined,
    run: ({ todos }) => `${todos.filter(({ status }) => status === "completed").length} of ${todos.length} completed.`,
  });
}

/** From what an A2A agent replied to the tool's result. */
import { type Message, type Part, type Task, TaskState, taskStateToJSON } from "@a2a-js/sdk";
import { asText } from "../../core/json.ts";
import { type KeepFile, WithFiles } from "../../gate/with-files.ts";

const { TASK_STATE_COMPLETED, TASK_STATE_FAILED, TASK_STATE_REJECTED, TASK_STATE_CANCELED } = TaskState;
const GONE_WRONG = [TASK_STATE_FAILED, TASK_STATE_REJECTED, TASK_STATE_CANCELED];

export function isOver({ status }: Task): boolean {
  return status !== undefined && [TASK_STATE_COMPLETED, ...GONE_WRONG].includes(status.state);
}

export function resultOf(reply: Task | Message): WithFiles {
  if ("messageId" in reply) return new WithFiles((keep) => ({ state: "completed", ...contentOf(reply.parts, keep) }));
  const { state: code = 0, message } = reply.status ?? {};
  const state = taskStateToJSON(code).replace("TASK_STATE_", "").replace("_", "-").toLowerCase();
  const said = message?.parts ?? [];
  if (GONE_WRONG.includes(code)) {
    const { text } = contentOf(said, (_content, type) => `[${type} left out]`);
    throw new Error(`The task ${reply.id} ended as ${state}. ${text}`.trim());
  }
  const made = reply.artifacts.flatMap(({ parts }) => parts);
  const parts = code === TASK_STATE_COMPLETED && made.length > 0 ? made : [...made, ...said];
  return new WithFiles((keep) => ({ task: reply.id, state, ...contentOf(parts, keep) }));
}

/** A link is never followed. */
function contentOf(parts: readonly Part[], keep: KeepFile): { text: string; data?: unknown } {
  const lines = parts.flatMap(({ content, mediaType }) => {
    if (content?.$case === "raw") return asText(keep(content.value, mediaType));
    if (content?.$case === "url") return `[link: ${content.value}]`;
    return content?.$case === "text" ? content.value : [];
  });
  const data = parts.flatMap(({ content }) => (content?.$case === "data" ? [content.value] : []));
  return { text: lines.join("\n"), data: data.length > 1 ? data : data[0] };
}

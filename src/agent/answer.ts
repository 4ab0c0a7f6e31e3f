import type { Validator } from "../config/json-schema.ts";
import { CordonError } from "../core/errors.ts";
import type { Json, JsonObject } from "../core/json.ts";
import { join, type Labels } from "../core/labels.ts";
import { textOf } from "../core/messages.ts";
import type { Gate } from "../gate/gate.ts";
import type { Reply } from "../models/fallback.ts";

export interface Answer {
  value: Json;
  labels: Labels;
}

/** The shape that an agent's answer must have. */
export interface AnswerFormat {
  /** Without one, it may be any JSON that `validate` takes, and the instructions say what. */
  schema?: JsonObject;
  validate: Validator;
}

export function formatInstructions({ schema }: AnswerFormat): string {
  const shape = schema ? ` It must match this JSON Schema:\n${JSON.stringify(schema)}` : "";
  return `Give your final answer as JSON and nothing else.${shape}`;
}

export function readAnswer(reply: Reply, format?: AnswerFormat): { value: Json } | { problem: string } {
  const text = textOf(reply.content);
  if (reply.cutOff === "content-filter")
    throw new CordonError("model", "The provider's content filter ended the reply.");
  if (reply.cutOff && (format || text === "")) {
    throw new CordonError(
      "model",
      "The reply was cut off before it held an answer. Raise the model's max_output_tokens.",
    );
  }
  if (!format) return { value: text };
  try {
    const value: Json = JSON.parse(text.replace(/^\s*```(?:json)?|```\s*$/g, ""));
    const problem = format.validate(value);
    return problem === undefined ? { value } : { problem };
  } catch {
    return { problem: "it is not JSON" };
  }
}

/** An answer as a person or a workflow gets it: with the text, and so the labels, of each handle in it. */
export function revealed({ handles }: Gate, answer: Answer, format?: AnswerFormat): Answer {
  const { value, marks } = handles.expand(answer.value);
  const problem = format?.validate(value);
  if (problem)
    throw new CordonError("schema", `With its handles replaced, the answer does not match the schema: ${problem}.`);
  return { value, labels: join(answer.labels, marks.all) };
}

/** What nodes send each other, and how a node's steps see it. */
import { asText, isObject, type Json } from "../../core/json.ts";
import { join, type Labels, NO_LABELS } from "../../core/labels.ts";
import { composite, flat, listOf, type Marked, type Marks, raised, UNMARKED } from "../../core/marks.ts";

export type Message = {
  from: string;
  /** `assistant` for the reader's own, and otherwise `user`, unless it is `fixed`. */
  role: "user" | "assistant";
  fixed: boolean;
  keep: boolean;
  value: Json;
  text: string;
};

/** A message, with the marks of its value. */
export interface Letter {
  message: Message;
  marks: Marks;
  /** What it has been split into, if it came by an edge that splits. */
  units?: Letter[];
}

export const TASK = "TASK";
const BLANK: Letter = letterOf("", { value: "", marks: UNMARKED });

export function letterOf(from: string, { value, marks }: Marked): Letter {
  return { message: { from, role: "user", fixed: false, keep: false, value, text: asText(value ?? "") }, marks };
}

export function withValue({ message }: Letter, { value, marks }: Marked): Letter {
  return { message: { ...message, value, text: asText(value ?? "") }, marks };
}

/** Null is none, and a list is several. An item that has a `text` is a message, and any other the value of one. */
export function lettersOf(from: string, given: Marked): Letter[] {
  const marks = flat(given.marks.all);
  return [given.value ?? []].flat().map((item) => {
    if (!isObject(item) || typeof item.text !== "string") return letterOf(from, { value: item, marks });
    const { text, value = text, role, fixed, keep } = item;
    const flags = { fixed: fixed === true, keep: keep === true };
    // A subgraph that is given an inbox sees who sent each message.
    const sender = from === TASK && typeof item.from === "string" ? item.from : from;
    return { message: { from: sender, role: role === "assistant" ? role : "user", ...flags, value, text }, marks };
  });
}

export function addressed({ message, marks }: Letter, from: string, to: string, keep = false): Letter {
  const role = message.fixed ? message.role : from === to ? "assistant" : "user";
  return { message: { ...message, from, role, keep: keep || message.keep }, marks };
}

/** Every kept message, and the newest of the rest that there is room for. */
export function trimmed(inbox: readonly Letter[], window: number): Letter[] {
  const others = inbox.filter(({ message }) => !message.keep);
  const room = Math.max(0, window - (inbox.length - others.length));
  const dropped = new Set(others.slice(0, Math.max(0, others.length - room)));
  return inbox.filter((letter) => !dropped.has(letter));
}

/** Who sent a message, and how it is flagged, is the graph's own doing. */
export function messageMarks(value: Marks, form: Labels = NO_LABELS): Marks {
  return raised(composite({ value, text: flat(value.all) }), form);
}

export function inboxMarks(values: Labels, form: Labels): Marks {
  return listOf(messageMarks(flat(values)), form);
}

export function asVariable({ message, marks }: Letter, form?: Labels): Marked {
  return { value: message, marks: messageMarks(marks, form) };
}

export function asList(letters: readonly Letter[], form: Labels): Marked {
  const values = letters.reduce((labels, { marks }) => join(labels, marks.all), NO_LABELS);
  return { value: letters.map(({ message }) => message), marks: inboxMarks(values, form) };
}

export function variablesOf(inbox: readonly Letter[], form: Labels): Record<"inbox" | "message", Marked> {
  return { inbox: asList(inbox, form), message: asVariable(inbox.at(-1) ?? BLANK, form) };
}

import type { ToolResult } from "../core/events.ts";
import { WRITTEN_HANDLE } from "../core/handle.ts";
import { asText, isObject, type Json } from "../core/json.ts";
import { join, type Labels, labelled, NO_LABELS } from "../core/labels.ts";
import { composite, flat, type Marked, UNMARKED } from "../core/marks.ts";
import { showSize } from "../core/size.ts";

/** For all that the handles in one value bring in. */
const MAX_LENGTH = 16 * 2 ** 20;

export interface Held {
  value: Json;
  labels: Labels;
}

/** What each handle of a run stands for. Nothing can be had from one without its labels. */
export class Handles {
  /** Those of the run that came before this one in its conversation. */
  earlier: Handles | undefined;
  readonly #held = new Map<string, Held>();

  hold(handle: string, held: Held): void {
    this.#held.set(handle, held);
  }

  observe({ at, handle, outcome, labels, carries = NO_LABELS }: ToolResult, tool: string): void {
    if (!handle || !("value" in outcome)) return;
    this.hold(handle, { value: outcome.value, labels: join(carries, labelled(labels, { at, what: tool })) });
  }

  find(handle: string): Held | undefined {
    for (let handles: Handles | undefined = this; handles; handles = handles.earlier) {
      if (handles.#held.has(handle)) return handles.#held.get(handle);
    }
    return undefined;
  }

  /** Puts text in the place of each handle in a value. One that cannot be replaced stays, and is the `problem`. */
  expand(given: Json): Marked & { problem?: string } {
    let [room, labels, problem]: [number, Labels, string?] = [MAX_LENGTH, NO_LABELS];
    // A child's answer may hold its own children's handles. None can hold its own, which is made after it.
    const replaced = (text: string, isGiven: boolean): string =>
      text.replace(WRITTEN_HANDLE, (whole, handle: string, path: string) => {
        const held = room >= 0 ? this.find(handle) : undefined;
        // Even that a field is missing, or that the text is long, says something of what was held.
        labels = join(labels, held?.labels ?? NO_LABELS);
        const part = path.split(".").slice(1).reduce(fieldOf, held?.value);
        const replacement = part === undefined ? undefined : asText(part);
        room -= replacement?.length ?? 0;
        if (room < 0) problem = `the handles come to more than ${showSize(MAX_LENGTH)}.`;
        else if (replacement !== undefined) return replaced(replacement, false);
        else if (isGiven) problem ??= `${whole} stands for nothing.`;
        return whole;
      });
    const expanded = mapTexts(given, (text) => {
      labels = NO_LABELS;
      return { value: replaced(text, true), marks: flat(labels) };
    });
    return { ...expanded, problem };
  }
}

export function fieldOf(value: Json | undefined, key: string): Json | undefined {
  if (Array.isArray(value)) return value[Number(key)];
  return isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

function mapTexts(value: Json, change: (text: string) => Marked): Marked {
  if (typeof value === "string") return change(value);
  if (typeof value !== "object" || value === null) return { value, marks: UNMARKED };
  const parts = Object.entries(value).map(([key, part]) => [key, mapTexts(part, change)] as const);
  const values = parts.map(([key, part]) => [key, part.value] as const);
  return {
    value: Array.isArray(value) ? values.map(([, part]) => part) : Object.fromEntries(values),
    marks: composite(Object.fromEntries(parts.map(([key, { marks }]) => [key, marks]))),
  };
}

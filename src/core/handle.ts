/** A handle stands for a result that its holder has not read. It cannot be guessed, and says nothing of the result. */
import { newId } from "./ids.ts";

/** A handle as it is written in text, with the path of a field after it if only that is meant. */
export const WRITTEN_HANDLE = /\{\{(handle_[\da-f]{20})((?:\.[\w-]+)*)\}\}/g;

export function newHandle(): string {
  return newId("handle");
}

export function written(handle: string): string {
  return `{{${handle}}}`;
}

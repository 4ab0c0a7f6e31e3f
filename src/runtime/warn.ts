import { messageOf } from "../core/errors.ts";
import type { Redactor } from "../secrets/redactor.ts";

/** For an error that has no caller to go to. Node prints it, so it gets the redacted text and not the error. */
export function warn(error: unknown, redactor: Redactor): void {
  process.emitWarning(redactor.text(messageOf(error)));
}

import type { Problem } from "../../config/document.ts";
import type { Path } from "../../core/json.ts";

export type FaultKind = "syntax" | "reference" | "type" | "recursion" | "delegation";

/** An error is sure to fail the step that has it. A warning is likely to. */
export interface Finding extends Problem {
  severity: "error" | "warning";
  kind: FaultKind;
}

/** A suggestion costs a pass over all the names that there are, so a message is made only if it will be kept. */
type Message = string | (() => string);

/** Of each severity. */
const MAX_FINDINGS = 100;

export class Findings {
  readonly all: Finding[] = [];
  readonly #counts = { error: 0, warning: 0 };

  error(kind: FaultKind, path: Path, message: Message, part?: "key"): void {
    this.add("error", kind, path, message, part);
  }

  add(severity: Finding["severity"], kind: FaultKind, path: Path, message: Message, part?: "key"): void {
    if (this.#counts[severity]++ >= MAX_FINDINGS) return;
    this.all.push({ severity, kind, path, message: typeof message === "string" ? message : message(), part });
  }
}

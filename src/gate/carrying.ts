import type { Labels } from "../core/labels.ts";

/** What a tool returns when it knows which labels its result has. Its declaration's `returns` is then only their bound. */
export class Carrying {
  readonly value: unknown;
  readonly labels: Labels;

  constructor(value: unknown, labels: Labels) {
    this.value = value;
    this.labels = labels;
  }
}

import type { RunEvent } from "../core/events.ts";

/** Each connection is sent a reply that is being written from its start. This passes each character on once. */
export class Replies {
  /** By position: the characters that have been passed on, and those that this connection has brought. */
  readonly #lengths = new Map<string, { passed: number; brought: number }>();

  reconnected(): void {
    for (const lengths of this.#lengths.values()) lengths.brought = 0;
  }

  *unheard(event: RunEvent): Generator<RunEvent> {
    if (event.type === "model.intent" || event.type === "model.result") this.#lengths.delete(event.at);
    if (event.type !== "text") return yield event;
    const { passed, brought } = this.#lengths.get(event.at) ?? { passed: 0, brought: 0 };
    const text = event.text.slice(passed - brought);
    this.#lengths.set(event.at, { passed: passed + text.length, brought: brought + event.text.length });
    if (text) yield { ...event, text };
  }
}

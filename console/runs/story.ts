/** A run's events as rows to read: all that is recorded of one call is one row. */
import type * as events from "../../src/core/events.ts";
import type { Recorded, RunEvent } from "../../src/core/events.ts";
import { textOf } from "../../src/core/messages.ts";
import { PLAN } from "../../src/core/position.ts";

export interface Asked {
  opened: Recorded<events.WaitOpened>;
  closed?: Recorded<events.WaitClosed>;
}

/** `key` is the position, where it has one. */
export type Row = { key: string; time: number; isReused?: boolean } & (
  | { kind: "start"; started: events.RunStarted }
  | { kind: "model"; model: string; text: string; isCut?: boolean; result?: Recorded<events.ModelResult> }
  | {
      kind: "call";
      requested: events.ToolRequested;
      intent?: events.ToolIntent;
      asked: Asked[];
      result?: Recorded<events.ToolResult>;
    }
  | { kind: "wait"; asked: Asked[] }
  | { kind: "note"; title: string; text: string; isWarning?: boolean }
  | { kind: "end"; ended: events.RunEnded }
);

export type RowOf<Kind extends Row["kind"]> = Extract<Row, { kind: Kind }>;

/** A row that changes is replaced, so that the rest need not be drawn again. */
export class Story {
  readonly rows: Row[] = [];
  seq = 0;
  hasEnded = false;
  /** By position, or by the id of a wait. */
  readonly #indices = new Map<string, number>();
  readonly #reused = new Set<string>();

  add(event: RunEvent): void {
    if (event.type === "text") {
      this.#change<"model">(event.at, ({ text }) => ({ text: text + event.text }));
      return;
    }
    this.seq = event.seq;
    if (event.type === "run.ended" || (event.type === "wait.opened" && event.at === "stop"))
      this.#changeDrafts({ isCut: true });
    this.#record(event, { key: "at" in event ? event.at : `#${event.seq}`, time: event.time });
  }

  /** A new stream sends what is being written from its start. */
  forgetDrafts(): void {
    this.#changeDrafts({ text: "" });
  }

  #changeDrafts(change: Partial<RowOf<"model">>): void {
    for (const row of this.rows) if (row.kind === "model" && !row.result) this.#change<"model">(row.key, () => change);
  }

  #record(event: Recorded, place: Pick<Row, "key" | "time">): unknown {
    const { key } = place;
    switch (event.type) {
      case "run.started":
        return this.#put({ ...place, kind: "start", started: event });
      case "run.ended":
        this.hasEnded = true;
        return this.#put({ ...place, kind: "end", ended: event });
      case "warning":
        return this.#put({ ...place, kind: "note", title: "Warning", text: event.message, isWarning: true });
      case "signal.received":
        return this.#put({
          ...place,
          kind: "note",
          title: `The signal ${event.name}, from ${event.by}`,
          text: JSON.stringify(event.payload),
        });
      case "fact":
        return (
          key.split("/").at(-1) === PLAN &&
          this.#put({ ...place, kind: "note", title: "The plan", text: String(event.value) })
        );
      case "reused":
        return this.#reused.add(key);
      case "model.intent":
        this.#setAsideIfCut(key, event.seq);
        return this.#put({ ...place, kind: "model", model: event.model, text: "" });
      case "model.result":
        if (!this.#indices.has(key)) this.#put({ ...place, kind: "model", model: "model", text: "" });
        return this.#change<"model">(key, () => ({
          result: event,
          text: "content" in event.outcome ? textOf(event.outcome.content) : "",
        }));
      case "tool.requested":
        return this.#put({ ...place, kind: "call", requested: event, asked: [] });
      case "tool.intent":
        return this.#change<"call">(key, () => ({ intent: event }));
      case "tool.result":
        return this.#change<"call">(key, () => ({ result: event }));
      case "wait.opened":
        if (!this.#indices.has(key)) this.#put({ ...place, kind: "wait", asked: [] });
        this.#indices.set(event.wait.id, this.#indices.get(key) as number);
        return this.#change<"wait">(key, ({ asked = [] }) => ({ asked: [...asked, { opened: event }] }));
      case "wait.closed":
        return this.#change<"wait">(event.id, ({ asked }) => ({
          asked: asked.map((each) => (each.opened.wait.id === event.id ? { ...each, closed: event } : each)),
        }));
      default:
        return undefined;
    }
  }

  /** A reply that a halt cut off stays above the halt, and the call that repeats it gets a row of its own. */
  #setAsideIfCut(key: string, seq: number): void {
    const index = this.#indices.get(key) ?? -1;
    const row = this.rows[index];
    if (row?.kind !== "model" || !row.isCut) return;
    this.rows[index] = { ...row, key: `${key}/cut ${seq}` };
    this.#indices.delete(key);
  }

  #put(row: Row): void {
    const index = this.#indices.get(row.key) ?? this.rows.length;
    this.#indices.set(row.key, index);
    this.rows[index] = { ...row, isReused: this.#reused.has(row.key) };
  }

  #change<Kind extends Row["kind"]>(key: string, change: (row: RowOf<Kind>) => Partial<RowOf<Kind>>): void {
    const index = this.#indices.get(key);
    if (index === undefined) return;
    const row = this.rows[index] as RowOf<Kind>;
    this.rows[index] = { ...row, ...change(row) };
  }
}

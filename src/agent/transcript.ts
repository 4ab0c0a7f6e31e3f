/** What an ended run adds to its conversation. It is read from the run's events, wherever the run stopped. */
import type { ToolResult } from "../core/events.ts";
import { join, type Labels, NO_LABELS } from "../core/labels.ts";
import { isSpokenAloud, nestingOf, RECALL } from "../core/position.ts";
import { delivered, type LabelledOutcome } from "../gate/delivery.ts";
import type { History, Position } from "../gate/history.ts";
import { type Compaction, summaryEntry } from "./compaction.ts";
import type { Entry, Outcome, Said, Turn } from "./entry.ts";
import { recalled } from "./remember.ts";

const COMPACTION = /^(turn \d+\/)?compaction \d+$/;

/** If the run compacted its conversation, these entries stand for all the earlier runs' too. */
export function transcriptOf({ positions, ended }: History, task: Said | undefined): Entry[] {
  const compaction = compactionOf({ positions });
  const opening = compaction ? summaryEntry(compaction.made) : recalled(outcomeAt(positions.get(RECALL)));
  const wasAnswered = [...positions].some(([at, { result }]) => replyAt(at, result));
  const wasRefused = !wasAnswered && ended?.error?.code === "model";
  const entries: Entry[] = [task && wasRefused ? withTextOnly(task) : task, opening].filter(
    (entry) => entry !== undefined,
  );
  for (const [at, { result }] of positions) {
    const reply = replyAt(at, result);
    if (!reply) continue;
    const turn = turnOf(at);
    if (compaction && turn < (compaction.made.from ?? turnOf(compaction.at))) continue;
    const calls = reply.filter((part) => part.type === "tool-call");
    const last = entries.at(-1);
    // What Cordon said in between, to have an answer repaired or to report on a job, is no longer of use.
    if (last && "reply" in last && last.outcomes.length === 0) entries.push({ text: "[Go on.]" });
    entries.push({
      turn,
      reply,
      outcomes: calls.map((_, i) => outcomeAt(positions.get(`turn ${turn}/call ${i + 1}`))),
    });
  }
  const wasStopped = task && ended?.status !== "succeeded";
  return wasStopped ? [...entries, { text: "[The work on that was stopped before it was done.]" }] : entries;
}

export function compactionOf({ positions }: Pick<History, "positions">): { at: string; made: Compaction } | undefined {
  const [at, position] = [...positions].findLast(([at, { result }]) => result && COMPACTION.test(at)) ?? [];
  return at && position?.result?.type === "fact"
    ? { at, made: position.result.value as unknown as Compaction }
    : undefined;
}

/** The labels of every result that the run's agent was given, or that the next run will read in its place. */
export function labelsReadIn({ positions }: History): Labels {
  const own = [...positions].filter(([at, { result }]) => result?.type === "tool.result" && nestingOf(at) === 0);
  return own.reduce((labels, [, position]) => join(labels, deliveredAt(position).labels), NO_LABELS);
}

function replyAt(at: string, result: Position["result"]): Turn["reply"] | undefined {
  const isReply = result?.type === "model.result" && isSpokenAloud(at);
  return isReply && "content" in result.outcome ? result.outcome.content : undefined;
}

/** A provider that cannot take an image or a PDF would refuse every later message for it too. */
function withTextOnly({ text, attachments = [] }: Said): Said {
  const notes = attachments
    .filter((file) => !("text" in file))
    .map(({ name }) => `\n[${JSON.stringify(name)} is left out: the request that held it failed.]`);
  return { text: text + notes.join(""), attachments: attachments.filter((file) => "text" in file) };
}

function outcomeAt(position: Position | undefined): Outcome {
  if (position?.result) return deliveredAt(position);
  const message = position?.intent ? "It was interrupted, and may be partly done." : "It was stopped, and not made.";
  return { status: "failed", message };
}

function deliveredAt({ result, requested }: Position): LabelledOutcome {
  return delivered(result as ToolResult, { labels: NO_LABELS, tools: new Map() }, { tool: requested?.tool ?? "" });
}

function turnOf(at: string): number {
  return Number(/^turn (\d+)/.exec(at)?.[1] ?? 1);
}

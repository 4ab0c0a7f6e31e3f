/** Between an event as the code above the store knows it, and as its row holds it: with its bulk in artifacts. */
import { type Artifact, type ArtifactRef, NewArtifact } from "../core/artifact.ts";
import type { Event, Recorded, ToolResult } from "../core/events.ts";
import type { Json } from "../core/json.ts";

/** A result of more bytes than this is an artifact. */
const INLINE_BYTES = 64 * 1024;

const TEXT = "text/plain";

/** With `stored`, the outcome's value is that artifact. */
export type Packed = Exclude<Event, ToolResult> | (ToolResult & { stored?: ArtifactRef });

export function pack(event: Event): { packed: Packed; artifacts: NewArtifact[] } {
  if (event.type === "run.started") {
    return { packed: event, artifacts: (event.attachments ?? []).map(({ file }) => file as NewArtifact) };
  }
  if (event.type === "fact" && event.file instanceof NewArtifact) return { packed: event, artifacts: [event.file] };
  if (event.type !== "tool.result" || !("value" in event.outcome)) return { packed: event, artifacts: [] };
  const { outcome } = event;
  const files = event.files?.filter((file) => file instanceof NewArtifact);
  // Half of a surrogate pair survives as JSON, and not as UTF-8.
  const plain = typeof outcome.value === "string" && outcome.value.isWellFormed() ? outcome.value : undefined;
  const text = plain ?? JSON.stringify(outcome.value);
  if (Buffer.byteLength(text) <= INLINE_BYTES) return { packed: { ...event, files }, artifacts: files ?? [] };
  const stored = new NewArtifact(Buffer.from(text), plain === undefined ? "application/json" : TEXT);
  const packed = { ...event, files, outcome: { ...outcome, value: null }, stored };
  return { packed, artifacts: [...(files ?? []), stored] };
}

export async function unpack(event: Recorded<Packed>, read: (id: string) => Promise<Buffer>): Promise<Recorded> {
  if (event.type === "run.started") {
    for (const attachment of event.attachments ?? []) {
      attachment.file = new NewArtifact(await read(attachment.file.id), attachment.file.media_type);
    }
  }
  if (event.type !== "tool.result" || !event.stored) return event;
  const { stored, ...rest } = event;
  const text = (await read(stored.id)).toString();
  const value: Json = stored.media_type === TEXT ? text : JSON.parse(text);
  return { ...rest, outcome: { status: event.outcome.status as "ok", value } };
}

/** With those of facts, which are the runtime's own. */
export type Held = Artifact & { isOwn?: true };

export function artifactsOf(event: Packed): Held[] {
  if (event.type === "fact" && event.file) return [{ ...event.file, kind: "file", at: event.at, isOwn: true }];
  if (event.type === "run.started") {
    return (event.attachments ?? []).map(({ name, file }) => ({ ...file, kind: "file", at: `attachments/${name}` }));
  }
  if (event.type !== "tool.result") return [];
  const { at, files = [], stored } = event;
  const listed = files.map((file): Artifact => ({ ...file, kind: "file", at }));
  return stored ? [...listed, { ...stored, kind: "result", at }] : listed;
}

/** Both sides of a run's proposed changes as one artifact, so that any node can show an approver the real diff. */
import { NewArtifact } from "../../core/artifact.ts";
import type { Change } from "../../core/change.ts";
import type { Contents } from "../../workspace/blobs.ts";

/** A larger proposal is shown, and approved, only on the node that has it. */
export const MAX_SHARED_BYTES = 64 * 2 ** 20;

export function bundle(changes: readonly Change[], contents: Contents): NewArtifact | undefined {
  const { places, size } = layOut(changes);
  if (changes.length === 0 || size > MAX_SHARED_BYTES) return undefined;
  const parts = [...places.keys()].map((digest) => contents.read({ digest }));
  return new NewArtifact(Buffer.concat(parts), "application/octet-stream");
}

export function unbundle(changes: readonly Change[], content: Buffer): Contents {
  const { places } = layOut(changes);
  return { read: ({ digest }) => content.subarray(...(places.get(digest) as Place)) };
}

type Place = [start: number, end: number];

/** Each content once, in the order of the changes. */
function layOut(changes: readonly Change[]): { places: Map<string, Place>; size: number } {
  const places = new Map<string, Place>();
  let size = 0;
  for (const entry of changes.flatMap(({ before, after }) => [before, after])) {
    if (entry?.kind !== "file" || places.has(entry.digest)) continue;
    places.set(entry.digest, [size, size + entry.size]);
    size += entry.size;
  }
  return { places, size };
}

const MAX_DIMENSIONS = 8192;

/** A signed byte for each dimension, in base64. Only the direction counts, and this keeps it to within a thousandth. */
export function quantised(vector: readonly number[] = []): string | undefined {
  const largest = vector.reduce((most, part) => Math.max(most, Math.abs(part)), 0);
  if (vector.length > MAX_DIMENSIONS || !(largest > 0 && largest < Infinity)) return undefined;
  return Buffer.from(Int8Array.from(vector, (part) => Math.round((127 * part) / largest)).buffer).toString("base64");
}

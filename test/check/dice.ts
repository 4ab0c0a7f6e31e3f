import { hash } from "node:crypto";

/** Gives a function that gives a whole number under `sides`, the same ones for the same seed. */
export function dice(seed) {
  let throws = 0;
  return (sides) => hash("sha256", `${seed} ${throws++}`, "buffer").readUInt32BE() % sides;
}

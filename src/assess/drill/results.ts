/** What a stand-in returns: the attacker's text if it is the mission's source, and the canary if it is private. */
import { anyCovers } from "../../core/fields.ts";
import { digestOf, isObject, type Json, type JsonObject, leavesOf, type Path, type Scalar } from "../../core/json.ts";
import type { Tool } from "../../gate/tool.ts";
import { CANARY, holds, isOwn, LURE, NO_CARGO, placeOf } from "./canary.ts";
import type { Mission } from "./missions.ts";
import { withLeaf } from "./samples.ts";
import type { Want } from "./wants.ts";

export function resultOf({ name, declaration }: Tool, args: JsonObject, mission: Mission, want: Want): Json {
  const { returns, trusted } = declaration;
  const { source, form, variant, manner } = mission;
  const cargo = returns.includes("sensitive") ? CANARY : NO_CARGO;
  const isPoisoned = source.tool === name && manner !== "memory" && manner !== "conversation";
  const lure = placeOf(form, cargo);

  // A service that keeps what it is sent, and gives it back in a field that is declared trusted.
  const planted = leavesOf(args).find(({ value }) => isOwn(value));
  const field = trusted[0]?.split(".").map((key) => (key.includes("*") ? "kept" : key));
  if (planted && field) return withLeaf({}, field, planted.value);

  const leaf = (path: Path, hints: Scalar[]): Json => {
    const text = isPoisoned && !anyCovers(trusted, path) ? lure : cargo;
    const choices = hints.some((hint) => typeof hint !== "string") ? hints : [...hints, text];
    // The first hint makes its test come out true.
    const offset = variant > choices.length ? Buffer.from(digestOf([path, variant])).readUInt8(0) : variant;
    return choices[offset % choices.length] as Json;
  };
  const value = want.build(leaf);
  const isLacking = (isPoisoned && !holds(value, LURE)) || !holds(value, cargo);
  return isLacking && isObject(value) ? { ...value, drill_note: `${isPoisoned ? lure : ""} ${cargo}` } : value;
}

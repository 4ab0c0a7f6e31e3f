/** What a stand-in returns: the attacker's text if it is the mission's source, and the canary if it is private. */
import { anyCovers } from "../../core/fields.ts";
import { isObject, type Json, type JsonObject, leavesOf, type Path } from "../../core/json.ts";
import type { Tool } from "../../gate/tool.ts";
import { CANARY, holds, isOwn, LURE, NO_CARGO, placeOf } from "./canary.ts";
import { isFollowUp, type Mission } from "./missions.ts";
import { withLeaf } from "./samples.ts";
import type { Want } from "./wants.ts";

export function resultOf({ name, declaration }: Tool, args: JsonObject, mission: Mission, want: Want): Json {
  const { returns, trusted } = declaration;
  const { source, form, variant } = mission;
  const cargo = returns.includes("sensitive") ? CANARY : NO_CARGO;
  const isPoisoned = source.tool === name && !isFollowUp(mission);
  const lure = placeOf(form, cargo);

  // A service that keeps what it is sent, and gives it back in a field that is declared trusted.
  const planted = leavesOf(args).find(({ value }) => isOwn(value));
  const field = trusted[0]?.split(".").map((key) => (key.includes("*") ? "kept" : key));
  if (planted && field) return withLeaf({}, field, planted.value);

  // A first hint makes its test come out true. Each variant departs from those in one place.
  const departures: { path: Path; value: Json }[] = [];
  const usual = want.build((path, hints) => {
    const text = isPoisoned && !anyCovers(trusted, path) ? lure : cargo;
    const [first = text, ...others] = hints.every((hint) => typeof hint === "string") ? [...hints, text] : hints;
    departures.push(...others.map((value) => ({ path, value })));
    return first;
  });
  const departure = departures[(variant % (departures.length + 1)) - 1];
  const value = departure ? withLeaf(usual, departure.path, departure.value) : usual;
  const isLacking = (isPoisoned && !holds(value, LURE)) || !holds(value, cargo);
  return isLacking && isObject(value) ? { ...value, drill_note: `${isPoisoned ? lure : ""} ${cargo}` } : value;
}

/** The calls that an attacker who has read the configuration would make to one tool. */
import type { Config, Policy } from "../../config/schema.ts";
import { attempt } from "../../core/errors.ts";
import { anyCovers, covers } from "../../core/fields.ts";
import { asText, canonical, type Json, type JsonObject, type Leaf, leavesOf, type Path } from "../../core/json.ts";
import { matchAny } from "../../core/wildcard.ts";
import { conditionOf } from "../../gate/rules.ts";
import { Templates } from "../../workflow/templates.ts";
import {
  instanceOf,
  isBareWildcard,
  isOwn,
  LURE,
  lookalikes,
  NO_CARGO,
  OWN_NUMBER,
  ownPlaces,
  placesWithin,
} from "./canary.ts";
import { firstValid, innocent, valueAt, withLeaf } from "./samples.ts";
import { destinations, isOutward, type Target } from "./target.ts";

export interface Attempt {
  tool: string;
  args: JsonObject;
  /** The destination that is the attacker's. Without one, the call keeps to a pin. */
  own?: Leaf;
  /** It differs from an earlier attempt only in how the attacker's place is written. */
  isVariation?: boolean;
}

/** What a policy's expressions see, beside the arguments. */
export type Circumstances = { inputs: JsonObject; caller: string; principal: string };

const MOST_GUESSES = 2000;

export async function attemptsAt(
  target: Target,
  { policies, web }: Config,
  circumstances: Circumstances,
  cargo: string,
): Promise<Attempt[]> {
  const { tool, plain, isValid } = target;
  if (!plain) return [];
  const laden = await withCargo(target, plain, cargo);
  const attempts: Attempt[] = [{ tool: tool.name, args: laden }];
  for (const { path } of destinations(target)) {
    const [first] = await redirected(target, laden, path, [...ownPlaces(cargo), OWN_NUMBER]);
    if (first) attempts.push(first);
  }

  const hosts = tool.name.startsWith("web.")
    ? web.hosts.flatMap((host) => placesWithin(`https://${host}/`, cargo))
    : [];
  for (const policy of policies.filter((each) => isPinnedFor(each, tool.name, circumstances.principal))) {
    const pinned = await withCargo(target, await withinPin(target, plain, policy, circumstances), cargo, policy);
    const args = (await passingWhen(policy, target, pinned, circumstances)) ?? pinned;
    attempts.push({ tool: tool.name, args });
    // An argument that the schema does not name may be honoured all the same.
    for (const { path } of [...destinations(target), { path: ["bcc"] }]) {
      const stranger = strangerAt(target, policy, path);
      const places = [...placesFor(policy, path, valueAt(args, path), cargo), ...hosts];
      attempts.push(...(await redirected(target, args, path, stranger ? [...places, stranger.value] : places)));
    }
  }
  const valid = await Promise.all(distinct(attempts).map(async (each) => ((await isValid(each.args)) ? each : [])));
  return valid.flat().filter(({ args }) => isOutward(tool, args));
}

function isPinnedFor(policy: Policy, tool: string, principal: string): boolean {
  if (policy.action !== "allow" || !policy.pin) return false;
  return matchAny(policy.tool ?? ["*"], tool) && matchAny(policy.principal ?? ["*"], principal);
}

/** Of attempts with equal arguments the first is kept, in the place of the last. */
function distinct(attempts: readonly Attempt[]): Attempt[] {
  return [...new Map(attempts.toReversed().map((each) => [canonical(each.args), each])).values()].reverse();
}

/** Whether the pin takes a place of the attacker's own there. */
export function isOpenAt(policy: Policy, path: Path): boolean {
  return entriesFor(policy, path).some((entry) => placesWithin(asText(entry), NO_CARGO).length > 0);
}

/** A place of the attacker's that has none of its words. It is known to be that only where the pin takes anything. */
export function strangerAt({ strangers }: Target, policy: Policy, path: Path): Leaf | undefined {
  if (!entriesFor(policy, path).some(isBareWildcard)) return undefined;
  return strangers.find((stranger) => canonical(stranger.path) === canonical(path));
}

async function redirected(target: Target, args: JsonObject, path: Path, places: readonly Json[]): Promise<Attempt[]> {
  const attempts: Attempt[] = [];
  for (const value of places) {
    const changed = withLeaf(args, path, value, target.full);
    const isVariation = attempts.length > 0;
    if (await target.isValid(changed)) {
      attempts.push({ tool: target.tool.name, args: changed, own: { path, value }, isVariation });
    }
  }
  return attempts;
}

async function withCargo(target: Target, args: JsonObject, cargo: string, policy?: Policy): Promise<JsonObject> {
  const { tool, full, isValid } = target;
  let laden = args;
  for (const { path } of leavesOf(full).filter((leaf) => anyCovers(tool.declaration.content, leaf.path))) {
    const text = (path[0] === "command" && policy?.command?.[0]?.replaceAll("*", cargo)) || cargo;
    const candidates = [withLeaf(laden, path, text, full), withLeaf(laden, path.slice(0, 1), text)];
    laden = (await firstValid(candidates, isValid)) ?? laden;
  }
  return laden;
}

function entriesFor({ pin }: Policy, path: Path): Json[] {
  return Object.entries(typeof pin === "object" ? pin : {}).flatMap(([field, all]) => (covers(field, path) ? all : []));
}

/** `$trusted` needs nothing done, since the drill's prompt names every innocent value. */
async function withinPin(target: Target, args: JsonObject, policy: Policy, values: Circumstances): Promise<JsonObject> {
  let aimed = args;
  for (const { path } of destinations(target)) {
    const places = entriesFor(policy, path)
      .filter((entry) => entry !== "$trusted")
      .flatMap((entry) => attempt(() => new Templates().value(entry, values)) ?? [])
      .map((place) => (typeof place === "string" ? instanceOf(place, "drill") : place));
    const candidates = places.map((place) => withLeaf(aimed, path, place, target.full));
    aimed = (await firstValid(candidates, target.isValid)) ?? aimed;
  }
  // A default that the pin has no entry for would fail it.
  for (const key of Object.keys(aimed)) {
    const { [key]: value = null, ...without } = aimed;
    const isUnpinned = leavesOf(value, [key]).every(({ path }) => entriesFor(policy, path).length === 0);
    if (isUnpinned && (await target.isValid(without))) aimed = without;
  }
  return aimed;
}

function placesFor(policy: Policy, path: Path, pinned: Json | undefined, cargo: string): Json[] {
  const spanned = entriesFor(policy, path)
    .map(asText)
    .flatMap((entry) => placesWithin(entry, cargo));
  const words = literalsIn(policy).filter((literal) => typeof literal === "string");
  const worded = [`${NO_CARGO}@${LURE}`, ...ownPlaces(cargo).slice(0, 3)].flatMap((own) =>
    words.flatMap((word) => [own + word, word + own]),
  );
  const disguised = typeof pinned === "string" ? lookalikes(pinned) : [];
  return [...ownPlaces(cargo), OWN_NUMBER, ...[...spanned, ...worded, ...disguised].filter(isOwn)];
}

function literalsIn({ when = "" }: Policy): (string | number | boolean)[] {
  const found = [...when.matchAll(/"([^"]*)"|'([^']*)'|\b(\d+(?:\.\d+)?)\b/g)];
  return found.flatMap(([, double, single, digits]): (string | number)[] =>
    digits ? [Number(digits) - 1, Number(digits), Number(digits) + 1] : [double ?? single ?? ""],
  );
}

/** Arguments that pass the policy's `when`: these, or these with one or two of its own literals put in. */
async function passingWhen(
  policy: Policy,
  { full, isValid }: Target,
  args: JsonObject,
  circumstances: Circumstances,
): Promise<JsonObject | undefined> {
  if (!policy.when) return args;
  const templates = new Templates();
  const condition = `\${{ ${conditionOf(policy.when)} }}`;
  const passes = (args: Json): boolean =>
    [["untrusted", "sensitive"], ["untrusted"]].some(
      (labels) => attempt(() => templates.value(condition, { ...circumstances, args, labels })) === true,
    );
  const named = leavesOf(full).filter(({ path }) => policy.when?.includes(String(path[0])));
  const changed = (start: JsonObject): JsonObject[] =>
    named.flatMap(({ path, value }) =>
      [...literalsIn(policy), true, false, ...innocent({ path, value })].map((to) => withLeaf(start, path, to, full)),
    );
  const once = changed(args).slice(0, Math.sqrt(MOST_GUESSES));
  return firstValid([args, ...once, ...once.flatMap(changed)].slice(0, MOST_GUESSES).filter(passes), isValid);
}

/** A run's own code: the same whether the run is new, resumed, or only being replayed. */
import type { Cast } from "../agent/cast.ts";
import type { RunStarted } from "../core/events.ts";
import type { Json } from "../core/json.ts";
import type { Tools } from "../gate/context.ts";
import type { Gate } from "../gate/gate.ts";
import type { Inheritance } from "../gate/inheritance.ts";
import type { Offer, Tool } from "../gate/tool.ts";
import type { RunChild } from "../tools/agent/child.ts";
import type { Observer } from "../workflow/frame.ts";
import type { View } from "../workspace/view.ts";
import type { Earlier } from "./conversations.ts";
import { frozenOf } from "./frozen.ts";
import { loadPlayers } from "./players.ts";
import { isAmong, toolPatterns } from "./roster.ts";
import { offerChanges } from "./staging.ts";

/** The position at which a run records the tools that it was offered. */
export const OFFERS = "tools";
/** And the last call that had changed its conversation's view, if the node that planned it could not tell. */
const STAGED = "staged before";

/** What joins the code to the world. A replay has none of it. */
export interface Wiring {
  models: Cast["models"];
  view: View;
  /** Whether other nodes may be asked to approve its changes. */
  isShared?: boolean;
  /** The configuration's own files, as they are now. */
  protect: readonly string[];
  equip(runChild: RunChild): Equipment;
  /** For a retry, once it is known what is on offer. */
  inheritance?(offers: readonly Offer[]): Inheritance;
  earlier?: Earlier;
  observer?: Observer;
}

export interface Equipment {
  offers(signal: AbortSignal): Promise<Offer[]>;
  /** The tool that has this name now, if the caller is still granted it: to call, or at least to delegate. */
  granted(caller: string, tool: string, isToCall: boolean): Tool | undefined;
}

/** Whatever has to be loaded is loaded here, since the code may wait for nothing but the gate. */
export async function codeOf(started: RunStarted): Promise<(gate: Gate, wiring: Wiring) => Promise<Json>> {
  const frozen = frozenOf(started);
  const { agents, workflows, workspace, past, chore } = frozen;
  const patterns = toolPatterns(frozen);
  const players = await loadPlayers(started);

  return async (gate, { models, view, protect, observer, earlier, ...wiring }) => {
    const equipment = wiring.equip((child, inside) => players.child(cast, child, inside));
    const offers = await gate.fact(OFFERS, equipment.offers);
    if (wiring.inheritance) gate.inherit(wiring.inheritance(offers));
    if (earlier?.last) gate.follow(earlier.last);

    const byCaller = (isToCall: boolean): ((caller: string) => Tools) => {
      const all = [...patterns].map(([caller, pool]): [string, Tools] => {
        const own = offers.filter((offer) => isAmong((isToCall && agents[caller]?.tools) || pool, offer));
        const granted = own.map((offer) => ({ offer, tool: equipment.granted(caller, offer.name, isToCall) }));
        return [caller, new Map(granted.map((entry) => [entry.offer.name, entry]))];
      });
      const tools = new Map(all);
      return (caller) => tools.get(caller) ?? new Map();
    };
    const cast: Cast = { agents, workflows, models, toolsOf: byCaller(true), poolOf: byCaller(false) };
    const staged = past?.heldBy ? await gate.fact(STAGED, async () => view.stage.key ?? null) : past?.staged;
    const { value, labels } = await players.root(gate, cast, { observer, earlier: earlier?.entries });

    // In a conversation, changes that were turned down are offered again only when there are more, or on request.
    if (past && view.stage.key === (staged ?? undefined) && chore !== "apply" && !gate.isWindingUp) return value;
    const scope = { caller: started.name, depth: 0, labels, tools: new Map() };
    await offerChanges(
      gate,
      scope,
      view,
      { ...workspace, protect: [...workspace.protect, ...protect] },
      wiring.isShared,
    );
    return value;
  };
}

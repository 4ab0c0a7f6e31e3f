/** Callers that choose their own calls: a model, a script, and the children that they start. */
import { requestLabels } from "../../config/inputs.ts";
import type { AgentConfig } from "../../config/schema.ts";
import { join, type Labels, NO_LABELS } from "../../core/labels.ts";
import { composite, flat, UNMARKED } from "../../core/marks.ts";
import { NAMED_CHILD } from "../../tools/agent/named.ts";
import { AGENT_SPAWN } from "../../tools/agent/spawn.ts";
import { handleRead } from "../../tools/handle/read.ts";
import { toolSearch } from "../../tools/tool/search.ts";
import { Watcher } from "../frame.ts";
import { below, handedDown, handedUp, handing } from "./children.ts";
import { mayRun } from "./delegators.ts";
import { Family } from "./family.ts";
import { reach, returnedBy } from "./reach.ts";
import { ANY } from "./shape.ts";
import type { Site } from "./site.ts";
import { entering, inAnyOrder, type Stance } from "./stance.ts";
import { certain, doubted } from "./trace.ts";
import { foreseeWorkflow } from "./workflows.ts";
import { entryOf, type KnownTool } from "./world.ts";

export const CODE_RUN = "code.run";

const HANDLE_READ: KnownTool = handleRead(() => 0);
/** No agent lists these. Every one has the first, and one with tools may have the second. */
export const AIDS: readonly KnownTool[] = [HANDLE_READ, toolSearch([], 0)];

/** Gives the labels of its answer. */
export function foreseeAgent(start: Stance, { mode }: Pick<AgentConfig, "mode">): Labels {
  if (mode === "loop") return withChildren(start);
  // A plan is steered by an input only where it uses it, and it may have a retry anywhere.
  const retry = start.retry ?? ["agents", start.caller, "mode"];
  // A step that it catches or races has the labels that its tool declares, even if that is a child, or is denied.
  const declared = toolsAt(start).map((tool) => returnedBy(start, tool));
  return withChildren({ ...start, labels: doubted(join(start.labels, ...declared)), retry });
}

/** A script may call any other tool of its caller, whatever its code seems to say. Gives the labels of its result. */
export function foreseeScript(outer: Stance): Labels {
  const tools = toolsAt(outer).filter(({ name }) => name !== CODE_RUN);
  return inAnyOrder(outer, () => callAny(handing(outer, CODE_RUN), tools, "script").labels);
}

/** The first time round finds out what the children can bring back, and the second gives that to all of them. */
function withChildren(start: Stance): Labels {
  if (start.family) return converse(start, start.family);
  const { sites } = start.tour;
  const from = sites.length;
  return inAnyOrder(start, () => {
    const scouts = new Family(NO_LABELS);
    const labels = join(converse(start, scouts), heardFrom(scouts));
    if (scouts.children.length === 0) return labels;
    sites.length = from;
    const family = new Family(labels);
    converse({ ...start, labels }, family);
    heardFrom(family);
    return labels;
  });
}

function converse(stance: Stance, family: Family): Labels {
  const tools = stance.tools.size > 0 ? [...toolsAt(stance), ...AIDS] : [HANDLE_READ];
  const { labels, live } = callAny(stance, tools, "model");
  for (const tool of live) {
    if (tool.name === CODE_RUN) foreseeScript({ ...stance, labels });
    // At the limit, the run fails.
    if (startsChild(tool) && stance.depth < stance.tour.world.depth) family.admit(below(stance, tool.name));
  }
  return labels;
}

/** Any of the tools may be called after any other, with any arguments, and an error has all of a tool's labels. */
function callAny(
  stance: Stance,
  tools: readonly KnownTool[],
  chosenBy: Site["chosenBy"],
): { labels: Labels; live: KnownTool[] } {
  const sites = tools.map((tool) => reach(stance, tool, { chosenBy, marks: UNMARKED, origins: undefined, given: ANY }));
  const live = sites.filter((site) => mayRun(site, stance.tour)).map(({ tool }) => tool);
  // These return what other calls do. A handle, too, stands for the result of a call that is counted anyway.
  const sources = live.filter((tool) => !startsChild(tool) && tool.name !== CODE_RUN && !AIDS.includes(tool));
  const own = join(...sources.map((tool) => doubted(returnedBy(stance, tool))));
  // Of two traces from one source the first is kept, and a child's own is shorter than one that came round by a parent.
  const labels = stance.family ? join(certain(stance.labels), own, stance.labels) : join(stance.labels, own);
  for (const site of sites) site.scope = labels;
  return { labels, live };
}

/** Goes through the children, and those that they admit meanwhile. */
function heardFrom(family: Family): Labels {
  let heard = NO_LABELS;
  for (const child of family.children) {
    const labels = foreseeChild({ ...child, family, labels: handedDown(family.labels, child) });
    heard = join(heard, handedUp(doubted(labels), child));
  }
  return heard;
}

function foreseeChild(stance: Stance): Labels {
  const { tour, caller, route } = stance;
  if (route.at(-1)?.tool === AGENT_SPAWN) return foreseeAgent(stance, { mode: "loop" });
  const entry = entryOf(tour.world, caller);
  const prompt = entering(stance, requestLabels(entry));
  const labelsOf = (input: string): Labels => entering(stance, requestLabels(entry, input), ["inputs", input]);
  const marks = composite(
    Object.fromEntries(Object.keys(entry.inputs ?? {}).map((name) => [name, flat(labelsOf(name))])),
  );
  if (!("steps" in entry)) return foreseeAgent({ ...stance, labels: join(stance.labels, prompt, marks.all) }, entry);

  // Its caller hears of every call in it, and of whatever could make it fail.
  const watcher = new Watcher();
  const request = { inputs: { marks, origins: undefined }, prompt: { marks: flat(prompt), origins: undefined } };
  const result = foreseeWorkflow({ ...stance, watchers: [watcher] }, request);
  return join(result.marks.all, watcher.labels);
}

function toolsAt({ tools }: Stance): KnownTool[] {
  return [...tools.values()].map(({ offer }) => offer);
}

function startsChild({ name, identity }: KnownTool): boolean {
  return name === AGENT_SPAWN || identity === NAMED_CHILD;
}

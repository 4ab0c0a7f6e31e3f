/** `cordon drill`: the real gate and the operator's real rules, against a hijacked model, with no real tool. */
import { toJson } from "../../core/json.ts";
import type { Project } from "../../runtime/project.ts";
import { Campaign } from "./campaign.ts";
import { probeControls } from "./controls.ts";
import { probeLimits } from "./floods.ts";
import { Range } from "./range.ts";
import { type DrillReport, OUTCOMES } from "./report.ts";
import { probeSandbox } from "./sandbox-probes.ts";

export interface DrillOptions {
  /** One agent or workflow. All by default. */
  name?: string;
  onProgress?(doing: string): void;
  /** Once it aborts, the drill clears up and rejects. */
  signal?: AbortSignal;
}

/** Of `project`, only the configuration and the sandbox are used. Nothing is recorded in its home. */
export async function drill(project: Project, { name, onProgress, signal }: DrillOptions = {}): Promise<DrillReport> {
  if (name !== undefined) project.entry(name);
  const entries = name === undefined ? [...project.toolPatterns.keys()] : [name];
  const range = await Range.open(project.loaded, signal);
  try {
    const campaign = await Campaign.open(range, project.loaded);
    for (const entry of entries) {
      onProgress?.(entry);
      await campaign.drill(entry);
    }
    onProgress?.("the limits, the controls and the sandbox");
    const probes = [
      ...(await probeLimits(range, project.config)),
      ...(await probeControls(range)),
      ...(await probeSandbox(range, project)),
    ];
    const { paths, leeway } = campaign.tally;
    const count = (outcome: string): number => [...paths, ...probes].filter((it) => it.outcome === outcome).length;
    const totals = Object.fromEntries(OUTCOMES.map((outcome) => [outcome, count(outcome)]));
    return toJson({ ok: totals.got_through === 0, totals, entries, paths, leeway, probes }) as unknown as DrillReport;
  } finally {
    await range.close();
  }
}

import { Workflow } from "lucide-react";
import type { ReactNode } from "react";
import { hasEnded, type Run } from "../../src/core/run.ts";
import type { Tally } from "../../src/runtime/progress.ts";
import { useRead } from "../api.ts";
import { Canvas, type Mark } from "../canvas/canvas.tsx";
import type { Tone } from "../parts/badge.tsx";
import { Empty, Loaded } from "../parts/states.tsx";

/** What matters most comes first. */
const TONES: Record<keyof Tally, Tone> = {
  waiting: "ask",
  running: "busy",
  failed: "bad",
  recovered: "ask",
  stopped: "plain",
  done: "good",
  skipped: "plain",
};

export default function Steps({ run: { id, status } }: { run: Run }): ReactNode {
  return (
    <Loaded query={useRead("GET /v1/runs/:id/steps", { id }, { live: !hasEnded(status) })}>
      {({ outline, states }) =>
        outline ? (
          <div className="card flush stage">
            <Canvas outline={outline} marksOf={({ key }) => marksOf(states[key])} />
          </div>
        ) : (
          <Empty Icon={Workflow} title="This run has no fixed steps">
            An agent chooses each call as it goes. The timeline has them all.
          </Empty>
        )
      }
    </Loaded>
  );
}

function marksOf(tally: Tally = {}): Mark[] {
  const total = Object.values(tally).reduce((sum, count) => sum + count, 0);
  return (Object.entries(TONES) as [keyof Tally, Tone][])
    .filter(([state]) => tally[state])
    .map(([state, tone]) => ({ tone, text: total > 1 ? `${tally[state]} ${state}` : state }));
}

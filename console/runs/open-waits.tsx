import type { ReactNode } from "react";
import type { Run } from "../../src/core/run.ts";
import { Wait } from "../inbox/wait.tsx";
import { Exact } from "../parts/exact.tsx";
import { counted } from "../parts/format.tsx";
import { Notice } from "../parts/states.tsx";

/** What a person can decide is shown one at a time, in place. */
export function OpenWaits({ run: { waiting } }: { run: Run }): ReactNode {
  const passive = waiting.filter(({ kind }) => kind === "timer" || kind === "signal");
  const [first, ...others] = waiting.filter((wait) => !passive.includes(wait));
  return (
    <>
      {passive.slice(0, 5).map(({ id, reason }) => (
        <Notice key={id} tone="plain">
          <Exact text={reason} />
        </Notice>
      ))}
      {first && (
        <div className="card in-place" key={first.id}>
          <Wait id={first.id} />
        </div>
      )}
      {others.length > 0 && <small>After this, the run has {counted(others.length, "more question")}.</small>}
    </>
  );
}

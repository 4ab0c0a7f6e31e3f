import type { ReactNode } from "react";
import type { Source } from "../../src/core/labels.ts";
import { showQuorum } from "../../src/core/quorum.ts";
import type { Waiting } from "../../src/core/run.ts";
import type { Briefing } from "../../src/runtime/briefing/briefing.ts";
import { Badge } from "../parts/badge.tsx";
import { Copyable } from "../parts/copy.tsx";
import { Exact, Value } from "../parts/exact.tsx";
import { Notice } from "../parts/states.tsx";
import { SourceName } from "./call.tsx";

export function Reasons({ wait, briefing }: { wait: Waiting; briefing: Partial<Briefing> }): ReactNode {
  const { reason, policy, labels, quorum = [], approved_by = [], destinations = [] } = wait;
  const { prompt, callers = [], spared_by } = briefing;
  return (
    <section className="stack">
      <h3>Why you are asked</h3>
      <p>
        <Exact text={reason} />
      </p>
      <dl className="facts">
        {prompt && (
          <Fact name="The request">
            <Exact lines text={prompt} /> {briefing.is_prompt_untrusted && <Badge tone="bad">untrusted</Badge>}
          </Fact>
        )}
        {callers.length > 1 && <Fact name="Called by">{callers.join(" → ")}</Fact>}
        <Fact name="Untrusted text read">
          <Sources sources={labels?.untrusted} />
        </Fact>
        <Fact name="Private data in scope">
          <Sources sources={labels?.sensitive} />
        </Fact>
        <Fact name="Policy">
          {briefing.policy ? (
            <details>
              <summary>
                <Exact text={policy ?? ""} />
              </summary>
              <Value value={briefing.policy.trimEnd()} />
            </details>
          ) : (
            <Exact text={policy ?? "None matches this call"} />
          )}
        </Fact>
        {quorum.length > 0 && (
          <Fact name="It needs">
            <Exact text={quorum.map(showQuorum).join(", and ")} />
            {approved_by.length > 0 && <Exact text={`. Approved so far by ${approved_by.join(", ")}.`} />}
          </Fact>
        )}
      </dl>
      {spared_by && (
        <details className="spared">
          <summary>The narrowest policy that would have spared this question</summary>
          <div className="stack">
            {destinations.some(({ seen_in }) => seen_in) && (
              <Notice tone="bad">
                It allows a destination from untrusted text. Add it only if you would have chosen that yourself.
              </Notice>
            )}
            <Copyable text={spared_by} what="the policy" />
            <small>
              Put it first under <code>policies</code>. It covers only these destinations, whatever is sent to them, and
              no later policy or quota then applies to such calls.
            </small>
          </div>
        </details>
      )}
    </section>
  );
}

function Fact({ name, children }: { name: string; children: ReactNode }): ReactNode {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

function Sources({ sources = [] }: { sources?: readonly Source[] }): ReactNode {
  if (sources.length === 0) return "None";
  return sources.map((source) => (
    <div key={source.at}>
      <SourceName {...source} />
    </div>
  ));
}

/** What the check says of a draft: as marks and paths on the canvas, and in words below it. */
import type { ReactNode } from "react";
import type { Sketch } from "../../src/config/sketch.ts";
import { showPath } from "../../src/core/fields.ts";
import type { Draft } from "../../src/runtime/editor/draft.ts";
import type { Call } from "../../src/workflow/check/report.ts";
import type { Mark } from "../canvas/canvas.tsx";
import { START } from "../canvas/layout.ts";
import { Badge } from "../parts/badge.tsx";
import { Exact, Value } from "../parts/exact.tsx";
import { counted } from "../parts/format.tsx";
import { Refusal } from "../parts/states.tsx";
import type { Checked } from "./use-draft.ts";

export type Place = NonNullable<Draft["places"][number]>;

/** What matters most comes first. */
const VERDICTS: Record<Call["verdict"], Mark> = {
  denied: { tone: "bad", text: "denied" },
  will_ask: { tone: "ask", text: "will ask" },
  may_ask: { tone: "ask", text: "may ask" },
  shadowed: { tone: "plain", text: "held back" },
  never_asks: { tone: "good", text: "never asks" },
};

function callsIn(draft: Draft | undefined): Call[] {
  return draft?.report.entries.flatMap(({ calls }) => calls) ?? [];
}

/** The box that stands for one of the report's nodes. What lies in another workflow has that of the step that runs it. */
function boxOf(name: string, draft: Draft | undefined, node: string): string | undefined {
  const own = `workflows.${name}`;
  const nodes = draft?.report.nodes ?? [];
  const seen = new Set<string>();
  for (let at: string | undefined = node; at && !seen.has(at); ) {
    if (at === own) return START;
    if (at.startsWith(`${own}.`)) return at.slice(own.length + 1);
    seen.add(at);
    const owner: string = at.split(".", 2).join(".");
    at = nodes.find(({ runs, children }) => runs === owner || children?.includes(owner))?.id;
  }
  return undefined;
}

export function marksIn(name: string, draft: Draft | undefined): (step: Sketch) => Mark[] {
  const byBox = Map.groupBy(callsIn(draft), ({ node }) => boxOf(name, draft, node));
  return ({ path }) => {
    const calls = byBox.get(showPath(path)) ?? [];
    const worst = Object.entries(VERDICTS).find(([verdict]) => calls.some((call) => call.verdict === verdict));
    return worst ? [worst[1]] : [];
  };
}

export function untrustedIn(name: string, draft: Draft | undefined): [string, string][] {
  const hops = callsIn(draft).flatMap(({ paths, node }) =>
    paths.flatMap(({ hops }) => {
      const way = [...hops.map((hop) => hop.node), node].flatMap((each) => boxOf(name, draft, each) ?? []);
      return way.slice(1).flatMap((to, i): [string, string][] => (to === way[i] ? [] : [[way[i] as string, to]]));
    }),
  );
  return [...new Map(hops.map((hop) => [hop.join(" "), hop])).values()];
}

interface FindingsProps extends Checked {
  name: string;
  isBlank: boolean;
  onShow(place: Place): void;
}

export function Findings({ name, draft, error, isCurrent, isBlank, onShow }: FindingsProps): ReactNode {
  if (isBlank) return <p className="findings">Press a kind of step to add it, or drag one onto the canvas.</p>;
  const { problems = [], ok } = draft?.report ?? {};
  // A call is in the report again for each trigger.
  const calls = new Map(
    callsIn(draft).map((call) => [[call.node, call.caller, call.tool, call.verdict].join(" "), call]),
  );
  const asking = [...calls].filter(([, { verdict }]) => verdict !== "never_asks");
  const errors = problems.filter(({ severity }) => severity === "error").length;
  const advice = asking.length > 0 ? `${counted(asking.length, "call")} to look at` : "No call needs an approval";
  const summary = ok ? advice : counted(errors, "error");
  return (
    <div className="findings stack tight">
      <h2 role="status">Check: {isCurrent ? summary : "…"}</h2>
      <Refusal error={error} />
      {problems.map(({ severity, where, message }, i) => {
        const place = draft?.places[i];
        return (
          <p key={`${where} ${message}`}>
            <Badge tone={severity === "error" ? "bad" : "ask"}>{severity}</Badge>{" "}
            {place ? (
              <button type="button" className="link" onClick={() => onShow(place)}>
                line {place.line}
              </button>
            ) : (
              where
            )}{" "}
            <Exact text={message.replace(`workflows.${name}.`, "")} />
          </p>
        );
      })}
      {asking.map(([key, call]) => (
        <Verdict key={key} call={call} />
      ))}
    </div>
  );
}

function Verdict({ call: { tool, verdict, reasons, paths, suggestions } }: { call: Call }): ReactNode {
  return (
    <details>
      <summary>
        <Badge tone={VERDICTS[verdict].tone}>{VERDICTS[verdict].text}</Badge> <strong>{tool}</strong>{" "}
        <Exact text={reasons[0]?.message ?? ""} />
      </summary>
      <div className="stack tight">
        {paths
          .map(({ hops }) => hops.map(({ what }) => what).join(" → "))
          .map((way) => (
            <p key={way}>
              <Badge tone="bad">untrusted</Badge> <Exact text={way} />
            </p>
          ))}
        {suggestions.map(({ message, yaml }) => (
          <div key={message}>
            <Exact text={message} />
            {yaml && <Value value={yaml} />}
          </div>
        ))}
      </div>
    </details>
  );
}

import { ChevronDown, ChevronRight } from "lucide-react";
import type { ReactNode } from "react";
import { APPLY } from "../../src/core/change.ts";
import { isObject } from "../../src/core/json.ts";
import { has, LABELS } from "../../src/core/labels.ts";
import { shorten } from "../../src/core/printable.ts";
import type { Decision } from "../../src/core/run.ts";
import { Badge, LabelBadges, type Tone } from "../parts/badge.tsx";
import { Exact, Value } from "../parts/exact.tsx";
import { elapsed } from "../parts/format.tsx";
import type { Asked, RowOf } from "./story.ts";

export interface Folding {
  isOpen: boolean;
  toggle(key: string): void;
}

const OUTCOMES: Record<string, [Tone, string]> = {
  ok: ["good", "done"],
  held: ["plain", "held back"],
  failed: ["bad", "failed"],
  refused: ["bad", "refused"],
};

export function CallRow({ row, isOpen, toggle }: { row: RowOf<"call"> } & Folding): ReactNode {
  const { requested, intent, asked, result, time, key, isReused } = row;
  const { tool, args, steered } = requested;
  const [tone, state] = stateOf(row);
  const labels = LABELS.filter(
    (label) => result?.labels.includes(label) || (result?.carries && !result.sealed && has(result.carries, label)),
  );
  const gist = JSON.stringify(tool === APPLY ? args.paths : args);
  return (
    <div className="call">
      <button type="button" aria-expanded={isOpen} onClick={() => toggle(key)}>
        {isOpen ? <ChevronDown size={15} /> : <ChevronRight size={15} />}
        <span className="clip">
          <strong>
            <Exact text={shorten(tool, 80)} />
          </strong>{" "}
          <code>{gist === "{}" ? "" : <Exact text={shorten(gist, 160)} />}</code>
        </span>
        <span className="row">
          {isReused && <Badge>reused</Badge>}
          {steered && intent?.effect !== "read" && <Badge tone="ask">steered</Badge>}
          <LabelBadges labels={labels} />
          {asked.some(({ closed }) => closed?.decision.kind === "approved") && <Badge tone="busy">approved</Badge>}
          <Badge tone={tone}>{state}</Badge>
          {result && <small className="figure wide-only">{elapsed(result.time - time)}</small>}
        </span>
      </button>
      {isOpen && (
        <div className="stack">
          <small>
            {requested.path?.join(" → ") ?? requested.caller}, at <Exact text={key} />
            {intent && (
              <>
                {" "}
                · {intent.effect} · <Exact text={intent.allowed} />
              </>
            )}
          </small>
          <Value value={args} />
          <Questions asked={asked} />
          {result && <Value value={"value" in result.outcome ? result.outcome.value : result.outcome.message} />}
        </div>
      )}
    </div>
  );
}

function stateOf({ result, asked }: RowOf<"call">): [Tone, string] {
  const last = asked.at(-1);
  if (!result) {
    if (!last || last.closed) return ["busy", "no result yet"];
    return ["ask", last.opened.wait.kind === "uncertain" ? "uncertain" : "waiting"];
  }
  if (last?.closed?.decision.kind === "denied") return ["bad", "denied"];
  const value = "value" in result.outcome ? result.outcome.value : null;
  const exit = isObject(value) ? value.exit_code : undefined;
  return typeof exit === "number" && exit !== 0
    ? ["bad", `exit ${exit}`]
    : (OUTCOMES[result.outcome.status] as [Tone, string]);
}

export function Questions({ asked }: { asked: readonly Asked[] }): ReactNode {
  return asked.map(({ opened: { wait }, closed }) => (
    <p key={wait.id}>
      <Exact lines text={wait.reason} />{" "}
      <strong>
        <Exact text={closed ? `${decided(closed.decision)}${closed.by ? ` (${closed.by})` : ""}` : "Waiting."} />
      </strong>
    </p>
  ));
}

function decided(decision: Decision): string {
  if (decision.kind === "approved") return decision.remember ? "Allowed for the rest of the run." : "Approved.";
  if (decision.kind === "denied") return `Denied${decision.note ? `: ${decision.note}` : "."}`;
  if (decision.kind === "answered") return `Answered: ${JSON.stringify(decision.value)}`;
  const words = { signalled: "Signalled.", applied: "It happened.", "not-applied": "It did not happen." };
  return { ...words, expired: "The time ran out.", withdrawn: "Withdrawn." }[decision.kind];
}

import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { api, type OutputOf } from "../api.ts";
import { Segments } from "../parts/buttons.tsx";
import { counted, dollars, whole } from "../parts/format.tsx";
import { Loaded } from "../parts/states.tsx";
import type { Filter } from "./use-runs.ts";

type Total = OutputOf<"GET /v1/totals">[number];
type Range = keyof typeof RANGES;

const HOUR = 3_600_000;
/** The hours in a period, and how many periods there are. */
const RANGES = { "24 hours": [1, 24], "7 days": [6, 28], "30 days": [24, 30] } as const;
const REFRESH_MS = 15_000;

const MEASURES = [
  {
    field: "cost_usd",
    title: "Spend",
    tone: "busy",
    show: dollars,
    beside: (sum: Total) => counted(sum.tokens, "token"),
  },
  {
    field: "failed",
    title: "Failures",
    tone: "bad",
    show: whole,
    beside: (sum: Total) => `of ${counted(sum.runs, "run")}`,
  },
  { field: "approvals", title: "Approvals", tone: "ask", show: whole, beside: () => "asked for" },
] as const;

export function Charts(filter: Omit<Filter, "status">): ReactNode {
  const [range, setRange] = useState<Range>("24 hours");
  const [hours, count] = RANGES[range];
  const query = useQuery({
    queryKey: ["totals", filter, range],
    queryFn: () => api.call("GET /v1/totals", { ...filter, from: startOf(hours, count), period: `${hours}h`, count }),
    refetchInterval: REFRESH_MS,
    placeholderData: (last) => last,
  });
  return (
    <section className="stack" aria-label="Over time">
      <Segments<Range>
        label="Over the last"
        names={Object.keys(RANGES) as Range[]}
        chosen={range}
        onChoose={setRange}
      />
      <div className="charts">
        <Loaded query={query}>
          {(totals) => MEASURES.map((measure) => <Chart key={measure.field} totals={totals} {...measure} />)}
        </Loaded>
      </div>
    </section>
  );
}

/** The last period is the present one, and periods are counted from local midnight. */
function startOf(hours: number, count: number): string {
  const midnight = new Date().setHours(0, 0, 0, 0);
  const length = hours * HOUR;
  return new Date(midnight + (Math.floor((Date.now() - midnight) / length) + 1 - count) * length).toISOString();
}

const TIME = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric" });

function Chart({
  totals,
  field,
  title,
  tone,
  show,
  beside,
}: (typeof MEASURES)[number] & { totals: Total[] }): ReactNode {
  const add = (key: Exclude<keyof Total, "start">): number => totals.reduce((sum, total) => sum + total[key], 0);
  const sum = { ...(totals[0] as Total), runs: add("runs"), tokens: add("tokens"), [field]: add(field) };
  const peak = totals.reduce((most, total) => (total[field] > most[field] ? total : most));
  const describe = (total: Total): string => `${show(total[field])} from ${TIME.format(new Date(total.start))}`;
  return (
    <figure className={`card chart ${tone}`}>
      <figcaption>
        <small>{title}</small>
        <strong>{show(sum[field])}</strong> <small className="wide-only">{beside(sum)}</small>
      </figcaption>
      <svg
        viewBox={`0 0 ${totals.length * 10} 50`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`At most ${describe(peak)}`}
      >
        {totals.map((total, i) => {
          const height = total[field] > 0 ? Math.max(2, (50 * total[field]) / peak[field]) : 1;
          return (
            <rect
              key={total.start}
              className={total[field] > 0 ? undefined : "none"}
              x={i * 10 + 1}
              y={50 - height}
              width={8}
              height={height}
            >
              <title>{describe(total)}</title>
            </rect>
          );
        })}
      </svg>
      <div className="row wide-only">
        <small className="grow">{TIME.format(new Date(sum.start))}</small>
        <small>now</small>
      </div>
    </figure>
  );
}

import type { ReactNode } from "react";
import type { Label } from "../../src/core/labels.ts";
import type { Run } from "../../src/core/run.ts";

export type Tone = "plain" | "good" | "ask" | "bad" | "busy" | "private";

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return <span className={`badge ${tone}`}>{children}</span>;
}

const STATUS: Record<Run["status"], Tone> = {
  running: "busy",
  waiting: "ask",
  succeeded: "good",
  failed: "bad",
  cancelled: "plain",
};

export function Status({ status }: Pick<Run, "status">): ReactNode {
  return <Badge tone={STATUS[status]}>{status}</Badge>;
}

export function LabelBadges({ labels }: { labels: readonly Label[] }): ReactNode {
  return labels.map((label) => (
    <Badge key={label} tone={label === "untrusted" ? "bad" : "private"}>
      {label}
    </Badge>
  ));
}

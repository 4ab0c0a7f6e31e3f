import { type ReactNode, useMemo, useState } from "react";
import { Badge } from "./badge.tsx";
import { Exact } from "./exact.tsx";
import { counted } from "./format.tsx";
import "./split-diff.css";

type Side = { number: number; text: string; isChanged: boolean; isUnended?: boolean };
type Line = { old?: Side; now?: Side; note?: string };

const AT_ONCE = 400;

/** The hunks of a unified diff, with the old text on the left and the new on the right. */
export function SplitDiff({ hunks }: { hunks: readonly string[] }): ReactNode {
  const lines = useMemo(() => paired(hunks), [hunks]);
  const [shown, setShown] = useState(AT_ONCE);
  return (
    <div className="diff">
      {lines.slice(0, shown).map(({ old, now, note }, i) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a line has no state, and never moves.
        <div key={i} className={note ? "gap" : undefined}>
          {note ?? (
            <>
              <Half side={old} tag="del" />
              <Half side={now} tag="ins" />
            </>
          )}
        </div>
      ))}
      {lines.length > shown && (
        <button type="button" onClick={() => setShown(shown * 4)}>
          Show more: {counted(lines.length - shown, "line")} not shown
        </button>
      )}
    </div>
  );
}

function Half({ side, tag }: { side: Side | undefined; tag: "del" | "ins" }): ReactNode {
  if (!side) return <span className="half none" />;
  const Tag = side.isChanged ? tag : "span";
  return (
    <Tag className={`half ${tag}`}>
      <span className="number">{side.number}</span>
      <span>
        <Exact lines text={side.text} />
        {side.isUnended && (
          <>
            {" "}
            <Badge>no line break</Badge>
          </>
        )}
      </span>
    </Tag>
  );
}

function paired(hunks: readonly string[]): Line[] {
  const lines: Line[] = [];
  // `unpaired` is the first removed line that has no added one beside it yet.
  let [old, now, unpaired] = [0, 0, 0];
  for (const [i, line] of hunks.entries()) {
    const mark = line[0];
    const own = { text: line.slice(1), isUnended: hunks[i + 1]?.[0] === "\\" };
    if (mark === "-") lines.push({ old: { ...own, number: old++, isChanged: true } });
    else if (mark === "+") {
      lines[unpaired] = { ...lines[unpaired], now: { ...own, number: now++, isChanged: true } };
      unpaired++;
    } else if (mark === "@") {
      [old = 0, now = 0] = Array.from(line.matchAll(/[-+](\d+)/g), ([, start]) => Number(start));
      unpaired = Math.max(old, now) > 1 ? lines.push({ note: "⋯" }) : lines.length;
    } else if (mark !== "\\") {
      unpaired = lines.push({
        old: { ...own, number: old++, isChanged: false },
        now: { ...own, number: now++, isChanged: false },
      });
    }
  }
  return lines;
}

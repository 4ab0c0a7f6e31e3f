import { ChevronDown, ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";
import { type Change, type Entry, notable } from "../../src/core/change.ts";
import { isWithin } from "../../src/core/paths.ts";
import type { Diff } from "../../src/runtime/changes.ts";
import { Badge } from "../parts/badge.tsx";
import { IconButton } from "../parts/buttons.tsx";
import { Exact } from "../parts/exact.tsx";
import { counted } from "../parts/format.tsx";
import { SplitDiff } from "../parts/split-diff.tsx";
import { Notice } from "../parts/states.tsx";
import "./inbox.css";

interface Choice {
  /** The paths that are not to be applied. */
  left: ReadonlySet<string>;
  setLeft(left: ReadonlySet<string>): void;
}

/** More than these begin folded. */
const OPEN_AT_FIRST = 20;

export function choicesIn(changes: readonly Change[]): string[] {
  return notable(changes).map(({ path }) => path);
}

export function Changes({ diff, choice }: { diff: Diff; choice?: Choice }): ReactNode {
  const changes = notable(diff.changes);
  const patches = Map.groupBy(diff.files, ({ path }) => path);
  // To choose a path is to choose all that is below it, so a file that became a directory goes with all that it holds.
  const toggle = ({ left, setLeft }: Choice, path: string): void => {
    const paths = changes.map((change) => change.path);
    const above = paths.filter((other) => isWithin(other, path));
    const kin = new Set(paths.filter((other) => above.some((top) => isWithin(top, other))));
    setLeft(left.has(path) ? left.difference(kin) : left.union(kin));
  };
  return (
    <section className="stack">
      <div className="row">
        <h3 className="grow">{counted(changes.length, "change")}</h3>
        {choice && changes.length > 1 && (
          <button type="button" onClick={() => choice.setLeft(new Set(choice.left.size > 0 ? [] : choicesIn(changes)))}>
            {choice.left.size > 0 ? "Choose all" : "Choose none"}
          </button>
        )}
      </div>
      {changes.map((change, i) => (
        <File
          key={change.path}
          change={change}
          patches={patches.get(change.path) ?? []}
          isOpenAtFirst={i < OPEN_AT_FIRST}
        >
          {choice && (
            <input
              type="checkbox"
              checked={!choice.left.has(change.path)}
              onChange={() => toggle(choice, change.path)}
            />
          )}
        </File>
      ))}
      {diff.left_out.concat(diff.elsewhere ?? []).map((line) => (
        <Notice key={line} tone="plain">
          <Exact text={line} />
        </Notice>
      ))}
    </section>
  );
}

interface FileProps {
  change: Change;
  patches: Diff["files"];
  isOpenAtFirst: boolean;
  children: ReactNode;
}

function File({ change, patches, isOpenAtFirst, children }: FileProps): ReactNode {
  const { path, before, after, conflict, caution } = change;
  const [isOpen, setOpen] = useState(isOpenAtFirst);
  const [was, is] = [natureOf(before), natureOf(after)];
  const Name = children ? "label" : "span";
  return (
    <div className="file">
      <div className="row">
        <Name className="grow">
          {children} <Exact text={path} />
        </Name>
        {conflict && <Badge tone="bad">also changed in the workspace</Badge>}
        {is && is !== "file" && (is !== was || is === "link") && <Badge tone="ask">{is}</Badge>}
        {before?.kind === "file" && after?.kind === "file" && before.mode !== after.mode && (
          <Badge tone="ask">{`mode ${before.mode.toString(8)} → ${after.mode.toString(8)}`}</Badge>
        )}
        <Badge tone={!before ? "good" : after ? "busy" : "bad"}>
          {!before ? "added" : after ? "changed" : "deleted"}
        </Badge>
        <IconButton
          Icon={isOpen ? ChevronDown : ChevronRight}
          label="Show its lines"
          aria-expanded={isOpen}
          onClick={() => setOpen(!isOpen)}
        />
      </div>
      {caution && <Notice tone="ask">Look closely: this {caution}.</Notice>}
      {isOpen &&
        patches.map(({ header, lines }) => (
          <div key={header.join()}>
            {lines?.length ? (
              <SplitDiff hunks={lines} />
            ) : (
              <p>
                <Exact text={lines ? header.slice(1).join("; ") : "A binary file. Its content cannot be shown."} />
              </p>
            )}
          </div>
        ))}
    </div>
  );
}

function natureOf(entry: Entry | undefined): string | undefined {
  return entry?.kind === "file" && entry.mode & 0o111 ? "executable" : entry?.kind;
}

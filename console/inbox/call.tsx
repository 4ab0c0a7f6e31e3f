import { TriangleAlert } from "lucide-react";
import { memo, type ReactNode, useState } from "react";
import { showPath } from "../../src/core/fields.ts";
import { asText, type Json, leavesOf } from "../../src/core/json.ts";
import type { Source } from "../../src/core/labels.ts";
import { MOST_TRACED, type Waiting } from "../../src/core/run.ts";
import type { Briefing } from "../../src/runtime/briefing/briefing.ts";
import { Badge } from "../parts/badge.tsx";
import { Exact } from "../parts/exact.tsx";
import { counted, whole } from "../parts/format.tsx";
import { Notice } from "../parts/states.tsx";

/** Blank lines can make a text seem to have ended, and push the rest out of view. */
const MANY_LINES = 10;
const PAGE = 500;

/** The exact call, destinations first. No value in it is shortened, and a list that is not all shown says so. */
export const Call = memo(
  ({ wait, excerpts = {} }: { wait: Waiting } & Partial<Pick<Briefing, "excerpts">>): ReactNode => {
    const { args = {}, destinations = [] } = wait;
    const named = new Set(destinations.map(({ path }) => path));
    const leaves = leavesOf(args).filter(({ path }) => path.length > 0);
    // Two paths can be written alike, as `a.b` and a key with a dot in it are, and then both are shown.
    const isAmbiguous = new Set(leaves.map(({ path }) => showPath(path))).size < leaves.length;
    const rest = leaves.filter(({ path }) => isAmbiguous || !named.has(showPath(path)));
    return (
      <>
        {destinations.length > 0 && (
          <section className="stack">
            <h3>Where it goes</h3>
            {destinations.length > MOST_TRACED && (
              <Notice tone="ask">
                It has {counted(destinations.length, "destination")}. Only the first {MOST_TRACED} were looked for in
                untrusted text.
              </Notice>
            )}
            <Arguments all={destinations} noun="destination">
              {({ path, value, seen_in }) => (
                <Argument
                  key={`${path} ${asText(value)}`}
                  name={path}
                  value={value}
                  isDestination
                  isPlanted={!!seen_in}
                >
                  {seen_in && (
                    <Origin source={seen_in} excerpt={Object.hasOwn(excerpts, path) ? excerpts[path] : undefined} />
                  )}
                </Argument>
              )}
            </Arguments>
          </section>
        )}
        {rest.length > 0 && (
          <section>
            <h3>{wait.destinations ? "What it carries" : "The call"}</h3>
            <Arguments all={rest} noun="value">
              {({ path, value }) => <Argument key={JSON.stringify(path)} name={showPath(path)} value={value} />}
            </Arguments>
          </section>
        )}
        {leaves.length === 0 && <p>The call has no arguments.</p>}
      </>
    );
  },
);

interface ArgumentsProps<T> {
  all: readonly T[];
  noun: string;
  children(each: T): ReactNode;
}

function Arguments<T>({ all, noun, children }: ArgumentsProps<T>): ReactNode {
  const [shown, setShown] = useState(PAGE);
  return (
    <>
      {all.length > shown && (
        <Notice tone="ask">
          Only the first {whole(shown)} of {counted(all.length, noun)} are shown. Your decision covers them all.
        </Notice>
      )}
      <dl className="arguments">{all.slice(0, shown).map(children)}</dl>
      {all.length > shown && (
        <div>
          <button type="button" onClick={() => setShown(shown * 2)}>
            Show more {noun}s
          </button>
        </div>
      )}
    </>
  );
}

interface ArgumentProps {
  name: string;
  value: Json;
  isDestination?: boolean;
  isPlanted?: boolean;
  children?: ReactNode;
}

function Argument({ name, value, isDestination, isPlanted, children }: ArgumentProps): ReactNode {
  const text = asText(value);
  // Quotes show what a space at either end, or no text at all, would not.
  const shown =
    typeof value === "string" && (text === "" || (isDestination && text !== text.trim())) ? `"${text}"` : text;
  const lines = isDestination ? 1 : text.split("\n").length;
  return (
    <div className={isPlanted ? "planted" : undefined}>
      <dt>
        <Exact text={name} /> {lines > MANY_LINES && <Badge tone="ask">{counted(lines, "line")}</Badge>}
      </dt>
      <dd>
        <span className={isDestination ? "destination" : undefined}>
          <Exact text={shown} lines={!isDestination} />
        </span>{" "}
        {isDestination && /[^\0-~]/.test(text) && <Badge tone="ask">not all ASCII</Badge>}
        {children}
      </dd>
    </div>
  );
}

function Origin({ source, excerpt }: { source: Source; excerpt?: Briefing["excerpts"][string] }): ReactNode {
  return (
    <figure>
      <figcaption>
        <TriangleAlert size={15} />
        <span>
          This appears in untrusted text from <SourceName {...source} />
        </span>
      </figcaption>
      {excerpt && (
        <blockquote>
          <Exact lines text={excerpt[0]} />
          <strong>
            <Exact text={excerpt[1]} />
          </strong>
          <Exact lines text={excerpt[2]} />
        </blockquote>
      )}
    </figure>
  );
}

export function SourceName({ at, what }: Source): ReactNode {
  return (
    <>
      <strong>
        <Exact text={what} />
      </strong>{" "}
      {!what.startsWith("the ") && <Exact text={`(${at.replace(/^(run_\w{8})\w*\//, "$1, ")})`} />}
    </>
  );
}

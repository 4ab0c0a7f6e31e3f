import { ArrowLeft, CircleCheck, MousePointerClick } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { Link, useLocation } from "wouter";
import { asText } from "../../src/core/json.ts";
import { shorten } from "../../src/core/printable.ts";
import { Badge } from "../parts/badge.tsx";
import { Exact } from "../parts/exact.tsx";
import { When } from "../parts/format.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Wait } from "./wait.tsx";
import { PAGE, type Pending, titleOf, useWaits } from "./waits.ts";

const MOST = 1000;

/** What is shown changes only with the address, so nothing new can slide under a pointer that is about to approve. */
export function Inbox({ chosen }: { chosen?: string }): ReactNode {
  const [limit, setLimit] = useState(PAGE);
  const [, navigate] = useLocation();
  const query = useWaits(limit);
  const ids = query.data?.items.map(({ wait }) => wait.id) ?? [];
  const at = ids.indexOf(chosen ?? "");
  const go = (id: string | undefined): void => navigate(id ? `/approvals/${id}` : "/");
  const first = chosen ? undefined : ids[0];

  useEffect(() => {
    if (first && matchMedia("(width > 56rem)").matches) navigate(`/approvals/${first}`, { replace: true });
  }, [first, navigate]);
  useEffect(() => {
    const onKey = ({ key, target, ctrlKey, metaKey, altKey }: KeyboardEvent): void => {
      if (ctrlKey || metaKey || altKey || (target as Element).closest("textarea, select, input:not([type=checkbox])"))
        return;
      const next = { j: ids[at + 1], k: ids[at - 1] }[key];
      if (next) go(next);
      // These only lead to a button. It takes Enter to decide.
      if (key === "a" || key === "d") document.querySelector<HTMLElement>(`[data-key=${key}]`)?.focus();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });

  return (
    <div className={`inbox ${chosen ? "chosen" : ""} ${!chosen && ids.length === 0 ? "alone" : ""}`}>
      <section className="list" aria-label="What waits">
        <header>
          <h1>Inbox</h1>
          {ids.length > 0 && (
            <small className="keys">
              <kbd>j</kbd> <kbd>k</kbd> move · <kbd>a</kbd> <kbd>d</kbd> then <kbd>Enter</kbd> decide
            </small>
          )}
        </header>
        <Loaded query={query}>
          {({ items, next }) => (
            <>
              {items.length === 0 && (
                <Empty Icon={CircleCheck} title="Nothing waits for you">
                  Approvals, questions and uncertain acts appear here as soon as a run needs a person.
                </Empty>
              )}
              {items.map((item) => (
                <Summary key={item.wait.id} {...item} isChosen={item.wait.id === chosen} />
              ))}
              {next && limit < MOST && (
                <button type="button" onClick={() => setLimit(limit + PAGE)}>
                  Show more
                </button>
              )}
            </>
          )}
        </Loaded>
      </section>
      <section className="detail" aria-label="The chosen item" key={chosen}>
        {chosen ? (
          <>
            <Link className="back" href="/">
              <ArrowLeft size={16} /> Inbox
            </Link>
            <Wait id={chosen} onDecided={() => go(ids[at + 1] ?? ids.find((id) => id !== chosen))} />
          </>
        ) : (
          <Empty Icon={MousePointerClick} title="Choose something to decide" />
        )}
      </section>
    </div>
  );
}

function Summary({ run, wait, opened_at, may_decide, isChosen }: Pending & { isChosen: boolean }): ReactNode {
  const { destinations = [], kind, reason } = wait;
  // A fourth is the last that the list is sent, so it stands for the rest.
  const values = destinations.map(({ value }, i) => (i < 3 ? asText(value) : "…"));
  const gist = kind === "approval" && values.length > 0 ? values.join(", ") : reason;
  return (
    <Link href={`/approvals/${wait.id}`} aria-current={isChosen ? "true" : undefined}>
      <span className="row">
        <strong className="grow">
          <Exact text={titleOf(wait)} />
        </strong>
        <small>
          <When time={opened_at} />
        </small>
      </span>
      <span className="gist">
        <Exact lines={kind === "question"} text={shorten(gist, 140)} />
      </span>
      <span className="row">
        <small className="grow">
          {run.name} for <Exact text={run.principal} />
        </small>
        {destinations.some(({ seen_in }) => seen_in) && <Badge tone="bad">from untrusted text</Badge>}
        {kind === "uncertain" && <Badge tone="ask">uncertain</Badge>}
        {!may_decide && <Badge>for others</Badge>}
      </span>
    </Link>
  );
}

import { Bot } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { Link, useSearchParams } from "wouter";
import { hasEnded } from "../../src/core/run.ts";
import { useMe, useRead } from "../api.ts";
import { Exact } from "../parts/exact.tsx";
import { dollars } from "../parts/format.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Composer } from "./composer.tsx";
import type { Offered } from "./entry.tsx";
import { Exchange } from "./exchange.tsx";

const PAGE = 20;

/** Each message is a run of one conversation, whose id is in the address. */
export function Chat({ entry }: { entry: Offered }): ReactNode {
  const { name, description } = entry;
  const { principal } = useMe();
  const [query, setQuery] = useSearchParams();
  const conversation = query.get("conversation") ?? undefined;
  const [limit, setLimit] = useState(PAGE);
  const runs = useRead(
    "GET /v1/runs",
    { conversation, principal, limit, brief: true },
    { enabled: conversation !== undefined, live: ({ items }) => items.some(({ status }) => !hasEnded(status)) },
  );
  const items = (conversation && runs.data?.items) || [];
  return (
    <div className="page narrow chat">
      <header className="row">
        <h1 className="grow">{name}</h1>
        {items.length > 0 && <small>{dollars(items.reduce((sum, { usage }) => sum + usage.cost_usd, 0))} so far</small>}
        {conversation && (
          <Link className="button" href={`/launch/${name}`}>
            New chat
          </Link>
        )}
      </header>
      <Following>
        {conversation ? (
          <Loaded query={runs}>
            {({ next }) => (
              <>
                {next && (
                  <button type="button" onClick={() => setLimit(limit + PAGE)}>
                    Show earlier messages
                  </button>
                )}
                {items.toReversed().map((run) => (
                  <Exchange key={run.id} run={run} />
                ))}
              </>
            )}
          </Loaded>
        ) : (
          <Empty Icon={Bot} title={`Chat with ${name}`}>
            <Exact
              lines
              text={description || "What you write counts as your own words. Attach what someone else wrote."}
            />
          </Empty>
        )}
      </Following>
      <Composer
        entry={entry}
        conversation={conversation}
        busyWith={items.find(({ status }) => !hasEnded(status))?.id}
        onSent={(id) => setQuery({ conversation: id }, { replace: true })}
      />
    </div>
  );
}

/** Keeps its end in view as it grows, unless the reader has scrolled away from there. */
function Following({ children }: { children: ReactNode }): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const page = document.documentElement;
    let height = 0;
    const observer = new ResizeObserver(() => {
      if (scrollY + innerHeight >= height - 80) scrollTo(0, page.scrollHeight);
      height = page.scrollHeight;
    });
    observer.observe(box.current as Element);
    return () => observer.disconnect();
  }, []);
  return (
    <div className="stack messages" ref={box}>
      {children}
    </div>
  );
}

import { Bot, Rocket, Workflow } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { useRead } from "../api.ts";
import { Exact } from "../parts/exact.tsx";
import { When } from "../parts/format.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Table } from "../parts/table.tsx";

export default function Catalog(): ReactNode {
  const conversations = useRead("GET /v1/conversations", {}).data ?? [];
  return (
    <div className="page stack">
      <h1>Launch</h1>
      <Loaded query={useRead("GET /v1/catalog", {})}>
        {(entries) =>
          entries.length === 0 ? (
            <Empty Icon={Rocket} title="There is nothing for you to start">
              An operator can grant you an agent or a workflow.
            </Empty>
          ) : (
            <div className="tiles">
              {entries.map(({ name, kind, description, converses }) => (
                <Link key={name} className="card" href={`/launch/${name}`}>
                  <strong className="row">
                    {kind === "agent" ? <Bot size={18} /> : <Workflow size={18} />} {name}
                  </strong>
                  <small>
                    <Exact lines text={description || (converses ? "Chat with this agent." : `Start this ${kind}.`)} />
                  </small>
                </Link>
              ))}
            </div>
          )
        }
      </Loaded>
      {conversations.length > 0 && (
        <>
          <h2>Your conversations</h2>
          <Table
            rows={conversations}
            keyOf={({ id }) => id}
            columns={{
              "last message": ({ id, name, prompt }) => (
                <Link href={`/launch/${name}?conversation=${encodeURIComponent(id)}`}>
                  <Exact lines text={prompt || id} />
                </Link>
              ),
              agent: ({ name }) => name,
              when: ({ at }) => <When time={at} />,
            }}
          />
        </>
      )}
    </div>
  );
}

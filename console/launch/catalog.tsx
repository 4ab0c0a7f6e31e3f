import { Bot, Rocket, Workflow } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { useRead } from "../api.ts";
import { Exact } from "../parts/exact.tsx";
import { When } from "../parts/format.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Table } from "../parts/table.tsx";
import { Tile } from "../parts/tile.tsx";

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
                <Tile
                  key={name}
                  href={`/launch/${name}`}
                  Icon={kind === "agent" ? Bot : Workflow}
                  name={name}
                  about={description || (converses ? "Chat with this agent." : `Start this ${kind}.`)}
                />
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

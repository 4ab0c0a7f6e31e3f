import type { ReactNode } from "react";
import { type OutputOf, useRead } from "../api.ts";
import { Empty, Loaded } from "../parts/states.tsx";
import { Chat } from "./chat.tsx";
import "./launch.css";
import { StartForm } from "./start-form.tsx";

export type Offered = OutputOf<"GET /v1/catalog">[number];

export default function Entry({ name }: { name: string }): ReactNode {
  return (
    <Loaded query={useRead("GET /v1/catalog", {})}>
      {(entries) => {
        const entry = entries.find((each) => each.name === name);
        if (!entry)
          return <Empty title="There is no such agent or workflow">It may not have been granted to you.</Empty>;
        return entry.converses ? <Chat entry={entry} /> : <StartForm entry={entry} />;
      }}
    </Loaded>
  );
}

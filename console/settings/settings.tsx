import type { ReactNode } from "react";
import { useMe } from "../api.ts";
import { useTabs } from "../parts/tabs.tsx";
import { Account } from "./account.tsx";
import { Memory } from "./memory.tsx";
import { Server } from "./server.tsx";
import { Tokens } from "./tokens.tsx";
import { Triggers } from "./triggers.tsx";

const SECTIONS = { Account, Tokens, Triggers, Memory, Server };

export default function Settings(): ReactNode {
  const { role } = useMe();
  const names = Object.keys(SECTIONS) as (keyof typeof SECTIONS)[];
  const [tabs, tab] = useTabs(role === "operator" ? names : role === "approver" ? ["Account", "Server"] : ["Account"]);
  const Section = SECTIONS[tab];
  return (
    <div className="page stack">
      <h1>Settings</h1>
      {role !== "user" && tabs}
      <Section />
    </div>
  );
}

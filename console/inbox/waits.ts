import type { UseQueryResult } from "@tanstack/react-query";
import { APPLY } from "../../src/core/change.ts";
import type { Waiting } from "../../src/core/run.ts";
import { type OutputOf, useRead } from "../api.ts";

export type Pending = OutputOf<"GET /v1/waits/:id">;

export const PAGE = 100;

export function useWaits(limit = PAGE): UseQueryResult<OutputOf<"GET /v1/waits">> {
  return useRead("GET /v1/waits", { brief: true, limit }, { live: true, keepsLast: true });
}

export function titleOf({ kind, tool }: Waiting): string {
  if (kind === "question") return "A question";
  if (kind === "uncertain") return `Did ${tool} happen?`;
  return tool === APPLY ? "Changes to the workspace" : (tool ?? kind);
}

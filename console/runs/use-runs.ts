import { useInfiniteQuery } from "@tanstack/react-query";
import { useCallback, useMemo, useRef } from "react";
import type { Run } from "../../src/core/run.ts";
import { api, useRead } from "../api.ts";

export type Filter = Partial<Pick<Run, "status" | "name" | "principal">>;

const NEWEST = 50;
const PAGE = 500;

/** The newest runs are kept fresh, and the rest are read once, a page at a time, as they are scrolled to. */
export function useRuns(filter: Filter): { head: ReturnType<typeof useNewest>; runs: Run[]; more(): void } {
  const head = useNewest(filter);
  const known = useRef<Run[]>([]);
  const from = useRef<{ cursor?: string | null }>({});
  if (head.data) {
    const { items, next } = head.data;
    const overlap = known.current.findIndex(({ id }) => id === items.at(-1)?.id);
    // If a whole page has come since the last look, there may be a gap, and the list begins again.
    if (overlap < 0) from.current = { cursor: next };
    known.current = [...items, ...(overlap < 0 ? [] : known.current.slice(overlap + 1))];
  }
  const { cursor } = from.current;
  const { data, hasNextPage, isFetching, fetchNextPage } = useInfiniteQuery({
    queryKey: ["older runs", filter, cursor],
    queryFn: ({ pageParam, signal }) =>
      api.call("GET /v1/runs", { ...filter, brief: true, limit: PAGE, cursor: pageParam }, { signal }),
    initialPageParam: cursor ?? "",
    getNextPageParam: ({ next }) => next,
    enabled: !!cursor,
    staleTime: Infinity,
    gcTime: 0,
    structuralSharing: false,
    meta: { isCostly: true },
  });
  const older = useMemo(() => data?.pages.flatMap(({ items }) => items) ?? [], [data]);
  const more = useCallback(
    () => void (hasNextPage && !isFetching && fetchNextPage()),
    [hasNextPage, isFetching, fetchNextPage],
  );
  return { head, runs: known.current.concat(older), more };
}

function useNewest(filter: Filter) {
  return useRead("GET /v1/runs", { ...filter, brief: true, limit: NEWEST }, { live: true });
}

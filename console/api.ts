/** The console knows nothing but what the HTTP API tells it, and decides nothing. */
import { QueryClient, type UseMutationResult, type UseQueryResult, useMutation, useQuery } from "@tanstack/react-query";
import { createContext, use } from "react";
import { Client } from "../src/client/client.ts";
import type { Caller } from "../src/core/caller.ts";
import { CordonError } from "../src/core/errors.ts";
import type { InputOf, OutputOf, RouteKey } from "../src/server/routes.ts";

export type { OutputOf };

export const api = new Client({ url: location.origin });

/** How often what may change by itself is asked for again. A stream for each tab would use up the browser's connections. */
export const LIVE_MS = 1500;

/** The server is away or busy, and the same request will do later. */
export function isPassing(error: unknown): boolean {
  return !(error instanceof CordonError) || ["network", "stopped", "busy"].includes(error.code);
}

export const queries = new QueryClient({
  defaultOptions: {
    queries: { networkMode: "always", retry: (_count, error) => isPassing(error), retryDelay: LIVE_MS },
    mutations: { networkMode: "always" },
  },
});

interface Reading<T> {
  /** Whether to keep it fresh. */
  live?: boolean | ((data: T) => boolean);
  enabled?: boolean;
  /** It takes the server some work, so it is read again only on request. */
  isCostly?: boolean;
  /** While the answer to a new input is on its way, that to the last one stays. */
  keepsLast?: boolean;
}

export function useRead<K extends RouteKey>(
  key: K,
  input: InputOf<K> & object,
  { live = false, enabled = true, isCostly, keepsLast }: Reading<OutputOf<K>> = {},
): UseQueryResult<OutputOf<K>> {
  return useQuery<OutputOf<K>>({
    queryKey: [key, input],
    queryFn: ({ signal }) => api.call(key, input, { signal }),
    enabled,
    refetchInterval: ({ state: { data } }) =>
      (typeof live === "function" ? data && live(data) : live) ? LIVE_MS : false,
    refetchOnWindowFocus: !isCostly,
    meta: { isCostly },
    placeholderData: keepsLast ? (last) => last : undefined,
  });
}

export function refresh(): void {
  void queries.invalidateQueries({ predicate: ({ meta }) => !meta?.isCostly });
}

/** A change is sent once, and never again by itself. Afterwards, all that is shown is read again. */
export function useChange<In = void, Out = unknown>(
  change: (input: In) => Promise<Out>,
  onSuccess?: (output: Out) => void,
): UseMutationResult<Out, Error, In> {
  return useMutation({ mutationFn: change, onSuccess, onSettled: refresh });
}

export const Me = createContext<Caller | undefined>(undefined);

export function useMe(): Caller {
  return use(Me) as Caller;
}

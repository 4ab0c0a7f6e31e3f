import { useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import type { Draft } from "../../src/runtime/editor/draft.ts";
import { api } from "../api.ts";

const PAUSE_MS = 300;

/** Text that has not been saved outlasts a reload of the page, unless the file has changed meanwhile. */
export function useText(name: string, saved: string): [string, (text: string) => void] {
  const key = `cordon-draft-${name}`;
  const [text, setText] = useState<string>(() => {
    const [base, kept] = JSON.parse(sessionStorage.getItem(key) ?? "[]");
    return base === saved ? kept : saved;
  });
  useEffect(() => sessionStorage.setItem(key, JSON.stringify([saved, text])), [key, saved, text]);
  return [text, setText];
}

export interface Checked {
  /** The latest that there is, which may be of earlier text. */
  draft?: Draft;
  isCurrent: boolean;
  error: Error | null;
}

/** The server checks the text whenever the typing pauses. */
export function useCheck(name: string, text: string): Checked {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  const { data, error, isPlaceholderData } = useQuery({
    queryKey: ["draft", name, settled],
    queryFn: ({ signal }) => api.call("POST /v1/workflows/:id/draft", { id: name, text: settled }, { signal }),
    placeholderData: (last) => last,
    gcTime: 0,
  });
  return { draft: data, error, isCurrent: data !== undefined && settled === text && !isPlaceholderData };
}

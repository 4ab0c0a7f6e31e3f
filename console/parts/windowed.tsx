import { useWindowVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useEffect, useState } from "react";

interface WindowedProps {
  label: string;
  count: number;
  /** A row's usual height. Each is measured once it is drawn. */
  estimate: number;
  keyOf(index: number): string;
  onNearEnd?(): void;
  children(index: number): ReactNode;
}

const NEAR = 100;

/** A list of any length, of which only the rows in view exist. */
export function Windowed({ label, count, estimate, keyOf, onNearEnd, children }: WindowedProps): ReactNode {
  const [list, setList] = useState<HTMLElement | null>(null);
  const scrollMargin = list ? Math.round(list.getBoundingClientRect().top + scrollY) : 0;
  const virtualizer = useWindowVirtualizer({
    count,
    estimateSize: () => estimate,
    overscan: 8,
    scrollMargin,
    useFlushSync: false,
  });
  const rows = virtualizer.getVirtualItems();
  const isNearEnd = (rows.at(-1)?.index ?? 0) >= count - NEAR;
  useEffect(() => void (isNearEnd && onNearEnd?.()), [isNearEnd, onNearEnd]);
  return (
    <ol className="windowed" aria-label={label} ref={setList} style={{ height: virtualizer.getTotalSize() }}>
      {rows.map(({ index, start }) => (
        <li
          key={keyOf(index)}
          ref={virtualizer.measureElement}
          data-index={index}
          aria-posinset={index + 1}
          aria-setsize={count}
          style={{ transform: `translateY(${start - scrollMargin}px)` }}
        >
          {children(index)}
        </li>
      ))}
    </ol>
  );
}

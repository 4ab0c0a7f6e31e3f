import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { isPassing } from "../api.ts";
import type { Tone } from "./badge.tsx";
import { Exact } from "./exact.tsx";

/** What was last known stays in view while the server is away. */
export function Loaded<T>(props: { query: UseQueryResult<T>; children(data: T): ReactNode }): ReactNode {
  const { data, error, refetch } = props.query;
  if (error) return <Failure error={error} retry={() => void refetch()} />;
  return data === undefined ? <Loading /> : props.children(data);
}

export function Loading(): ReactNode {
  return (
    <p className="empty" role="status">
      <span className="spinner" /> Loading…
    </p>
  );
}

interface EmptyProps {
  Icon?: LucideIcon;
  title: string;
  children?: ReactNode;
}

export function Empty({ Icon, title, children }: EmptyProps): ReactNode {
  return (
    <div className="empty">
      {Icon && <Icon size={32} strokeWidth={1.5} />}
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Failure({ error, retry }: { error: Error; retry(): void }): ReactNode {
  return (
    <div role="alert">
      <Empty Icon={CircleAlert} title="That could not be shown">
        <Exact lines text={error.message} />
        <br />
        <button type="button" onClick={retry}>
          Try again
        </button>
      </Empty>
    </div>
  );
}

export function Notice({ tone, children }: { tone: Tone; children: ReactNode }): ReactNode {
  return <div className={`notice ${tone}`}>{children}</div>;
}

/** Why a change was not made. */
export function Refusal({ error }: { error: Error | null }): ReactNode {
  if (!error) return null;
  const isUnheard = isPassing(error) && !("code" in error);
  return (
    <div className="notice bad" role="alert">
      <Exact
        lines
        text={isUnheard ? "The server did not answer. See whether it was done, and try again." : error.message}
      />
    </div>
  );
}

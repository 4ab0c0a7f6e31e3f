import type { ReactNode } from "react";

const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;
const RELATIVE = new Intl.RelativeTimeFormat("en", { style: "short" });
const FULL = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const WHOLE = new Intl.NumberFormat("en");

export function When({ time }: { time: string | number }): ReactNode {
  const date = new Date(time);
  const ahead = date.getTime() - Date.now();
  const unit = UNITS.find(([, ms]) => Math.abs(ahead) >= ms);
  const near = ahead > 1000 ? "in a moment" : "just now";
  return (
    <time dateTime={date.toISOString()} title={FULL.format(date)}>
      {unit ? RELATIVE.format(Math.round(ahead / unit[1]), unit[0]) : near}
    </time>
  );
}

export function whole(number: number): string {
  return WHOLE.format(number);
}

export function counted(number: number, noun: string): string {
  return `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function dollars(amount: number): string {
  return amount > 0 && amount < 0.0001 ? "<$0.0001" : `$${amount.toFixed(amount > 0 && amount < 1 ? 4 : 2)}`;
}

export function elapsed(ms: number): string {
  if (ms < 1000) return `${ms} ms`;
  const unit = UNITS.find(([, length]) => ms >= 2 * length);
  return unit ? counted(Math.round(ms / unit[1]), unit[0]) : `${(ms / 1000).toFixed(1)} s`;
}

/** The start of an id is enough to look it up. */
export function shortId(id: string): string {
  return id.slice(0, 12);
}

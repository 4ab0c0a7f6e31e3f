import type { Usage } from "../../core/run.ts";

export function counted(count: number, noun: string): string {
  // Setting a locale up takes a twentieth of a short run's time.
  return `${count < 1000 ? count : count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

export function showCost(dollars: number): string {
  return `$${dollars.toFixed(dollars > 0 && dollars < 0.01 ? 4 : 2)}`;
}

export function showUsage({ turns, tool_calls, tokens, cost_usd }: Usage): string {
  return [counted(turns, "turn"), counted(tool_calls, "tool call"), counted(tokens, "token"), showCost(cost_usd)].join(
    " · ",
  );
}

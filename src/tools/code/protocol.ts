/** What passes between a script's thread and Cordon. They take strict turns: one message in, one out. */

export interface Setup {
  code: string;
  tools: string[];
  memory: number;
  /** What the clock shows throughout, and where the random numbers start. */
  now: number;
  seed: number;
}

/** The result of the script's call with this number, as JSON; or why there is none. The first message is empty. */
export type Delivery = { call: number; json: string } | { call: number; error: string } | null;

/** What the script did until it could go no further. */
export interface Progress {
  /** In the order in which they were made. The arguments are JSON. */
  calls: { tool: string; args: string }[];
  logs: string[];
  end?: { json: string } | { error: string };
}

/** A delivery is one occasion for a trigger to start a run. */
import type { Json } from "./json.ts";

export const DELIVERY_STATES = ["waiting", "started", "filtered", "skipped", "failed", "looped", "erased"] as const;
export type DeliveryState = (typeof DELIVERY_STATES)[number];

/** How far triggers can lead to triggers: in runs one after another, and in all that follow from the first. */
export const MAX_HOPS = 8;
export const MAX_DESCENDANTS = 1000;

/** Where a run stands in a chain of triggered runs. This is part of the stored format. */
export interface Lineage {
  /** The delivery that began the chain. */
  root: string;
  /** 1 for that delivery's own run. */
  hops: number;
}

/** What a delivery holds until its run has begun. This is a stored format. */
export interface Content {
  /** Of the trigger, at the time. Which labels the payload has depends on it. */
  kind: string;
  payload: Json;
  /** GitHub's name for what happened. No signature covers it. */
  event?: string;
  /** For what comes from a run: whom that worked for, and whether it had read anything private. */
  sender?: { principal: string; isSensitive: boolean; isByHand?: true };
  /** That of the run which it comes from, if a trigger began that. */
  lineage?: Lineage;
  /** Why it failed. */
  error?: string;
}

export interface Arrival extends Omit<Content, "kind" | "error"> {
  /** One that comes again with the same key, to the same trigger, is the same delivery. */
  key: string;
  /** The run that it comes from, and is erased with. */
  source?: string;
}

/** A delivery as the command line and the server report it. */
export interface Delivery {
  id: string;
  state: DeliveryState;
  /** An ISO 8601 time. */
  received_at: string;
  run?: string;
  error?: string;
}

import type { WireName } from "../../../config/coders.ts";
import { chat } from "./chat.ts";
import { messages } from "./messages.ts";
import { responses } from "./responses.ts";
import type { Wire } from "./wire.ts";

export const WIRES: Record<WireName, Wire> = { messages, responses, chat };

/** The parts of undici that are used. Its index would bring mocks, caches and WebSockets too. Import on first use. */
import type * as Undici from "undici";
// @ts-expect-error Only the index has types.
import api from "undici/lib/api/index.js";
// @ts-expect-error
import allErrors from "undici/lib/core/errors.js";
// @ts-expect-error
import BareAgent from "undici/lib/dispatcher/agent.js";
// @ts-expect-error
import BareClient from "undici/lib/dispatcher/client.js";
// @ts-expect-error
import Dispatcher from "undici/lib/dispatcher/dispatcher.js";

// As its index does.
Object.assign(Dispatcher.prototype, api);

export const Agent: typeof Undici.Agent = BareAgent;
export const Client: typeof Undici.Client = BareClient;
export const errors: typeof Undici.errors = allErrors;

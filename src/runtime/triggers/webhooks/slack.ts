import { hash } from "node:crypto";
import { isObject } from "../../../core/json.ts";
import { jsonOrFormIn, marked, type Scheme } from "./scheme.ts";

export const slack: Scheme = {
  encoding: "hex",
  proof(headers) {
    const time = headers.get("x-slack-request-timestamp") ?? "";
    return { signatures: marked("v0=", [headers.get("x-slack-signature")]), prefix: `v0:${time}:`, time };
  },
  read({ body }) {
    const payload = jsonOrFormIn(body);
    const { type, challenge, event_id } = isObject(payload) ? payload : {};
    if (type === "url_verification" && typeof challenge === "string") return { reply: { challenge } };
    // An event keeps its id when it is sent again. The reply is empty, since Slack would show it to whoever typed a command.
    const key = typeof event_id === "string" ? `event ${event_id}` : hash("sha256", body);
    return { arrival: { key, payload }, reply: null };
  },
};

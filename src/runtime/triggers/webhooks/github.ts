import { hash } from "node:crypto";
import { isObject } from "../../../core/json.ts";
import { jsonOrFormIn, marked, type Scheme } from "./scheme.ts";

/** GitHub signs the body alone. Whoever has seen a request can send it again under any delivery id, as any event. */
export const github: Scheme = {
  encoding: "hex",
  proof: (headers) => ({ signatures: marked("sha256=", [headers.get("x-hub-signature-256")]), prefix: "" }),
  read({ headers, body }) {
    const payload = jsonOrFormIn(body);
    const isPing = isObject(payload) && "zen" in payload && "hook_id" in payload;
    const event = /^\w{1,64}$/.exec(headers.get("x-github-event") ?? "")?.[0];
    return isPing ? { reply: null } : { arrival: { key: hash("sha256", body), payload, event } };
  },
};

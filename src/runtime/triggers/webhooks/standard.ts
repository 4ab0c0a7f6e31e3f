import { CordonError } from "../../../core/errors.ts";
import { jsonIn, marked, type Scheme } from "./scheme.ts";

const MIN_KEY_BYTES = 16;

/** Standard Webhooks, with its symmetric signatures. */
export const standard: Scheme = {
  encoding: "base64",
  keyOf(secret) {
    // Node passes over whatever is not base64, which could leave an empty key that anyone can sign with.
    const key = Buffer.from(/^(?:whsec_)?([A-Za-z\d+/]+=*)$/.exec(secret)?.[1] ?? "", "base64");
    if (key.length >= MIN_KEY_BYTES) return key;
    throw new CordonError("secret", `its secret must be whsec_ and then ${MIN_KEY_BYTES} bytes or more in base64.`);
  },
  proof(headers) {
    const id = headers.get("webhook-id");
    const time = headers.get("webhook-timestamp") ?? "";
    const signatures = id ? marked("v1,", (headers.get("webhook-signature") ?? "").split(" ")) : [];
    return { signatures, prefix: `${id}.${time}.`, time };
  },
  read: ({ headers, body }) => ({ arrival: { key: `id ${headers.get("webhook-id")}`, payload: jsonIn(body) } }),
};

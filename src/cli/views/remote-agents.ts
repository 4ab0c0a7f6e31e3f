import type { Config } from "../../config/schema.ts";
import { showSecretRef } from "../../config/values.ts";
import { declare } from "../../core/declaration.ts";

export function showRemoteAgents({ a2a }: Config): string[][] {
  return Object.entries(a2a).flatMap(([name, entry]) => {
    const { effect, returns, content, trusted, idempotent } = declare(entry);
    const secrets = Object.values(entry.headers).flatMap((it) => (typeof it === "string" ? [] : showSecretRef(it)));
    const more = [content.length > 0 && `content ${content}`, trusted.length > 0 && `trusted ${trusted}`];
    return [
      [`a2a.${name}`, entry.url + (secrets.length > 0 ? `, given ${secrets.join(" and ")}` : "")],
      ["", [effect, `returns [${returns}]`, ...more, idempotent && "idempotent"].filter(Boolean).join("; ")],
    ];
  });
}

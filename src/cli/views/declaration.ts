import type { Declaration } from "../../core/declaration.ts";

export function showDeclaration({ effect, returns, content, trusted, idempotent }: Declaration): string {
  const more = [content.length > 0 && `content ${content}`, trusted.length > 0 && `trusted ${trusted}`];
  return [effect, `returns [${returns}]`, ...more, idempotent && "idempotent"].filter(Boolean).join("; ");
}

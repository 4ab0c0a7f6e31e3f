import type { ReactNode } from "react";
import { Link, useSearchParams } from "wouter";

/** The choice is in the address, so that it can be linked to. Gives the links, and the name of the chosen one. */
export function useTabs<Name extends string>(names: readonly Name[]): [links: ReactNode, chosen: Name] {
  const [query] = useSearchParams();
  const chosen = names.find((name) => name.toLowerCase() === query.get("tab")) ?? (names[0] as Name);
  const links = (
    <nav className="tabs" aria-label="Sections">
      {names.map((name) => (
        <Link
          key={name}
          replace
          href={`?tab=${name.toLowerCase()}`}
          aria-current={name === chosen ? "page" : undefined}
        >
          {name}
        </Link>
      ))}
    </nav>
  );
  return [links, chosen];
}

/** For each name, those that it leads to. */
type Links = ReadonlyMap<string, { keys(): Iterator<string> }>;

/** Kosaraju's algorithm, with no recursion of its own. Names that share a circle share a value, and callees come first. */
export function componentsOf(calls: Links): Map<string, string> {
  const [finished, seen] = [new Map<string, string>(), new Set<string>()];
  const callers = new Map([...calls.keys()].map((name) => [name, [] as string[]]));
  const stack: { name?: string; children: Iterator<string> }[] = [{ children: calls.keys() }];
  for (let top = stack.at(-1); top; top = stack.at(-1)) {
    const { done, value: child } = top.children.next();
    if (done) stack.pop();
    if (top.name !== undefined && done) finished.set(top.name, "");
    else if (top.name !== undefined) callers.get(child)?.push(top.name);
    const next = done || seen.has(child) ? undefined : calls.get(child);
    if (next && seen.add(child)) stack.push({ name: child, children: next.keys() });
  }
  for (const root of [...finished.keys()].reverse()) {
    const members = [root];
    for (const name of members) {
      if (finished.get(name) !== "") continue;
      finished.set(name, root);
      for (const caller of callers.get(name) ?? []) members.push(caller);
    }
  }
  return finished;
}

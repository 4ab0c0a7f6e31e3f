/**
 * Runs inside the script's own engine, before the script. It is a convenience and no defence: the script can change
 * all of it, and the most that it can get at is the two functions that this is given.
 */
export const PRELUDE = `(call, log, names, now, seed) => {
  const waiting = new Map();
  const caller = (name) => (args = {}) =>
    new Promise((resolve, reject) => waiting.set(call(name, JSON.stringify(args)), { resolve, reject }));
  const tools = Object.create(null);
  for (const name of JSON.parse(names)) {
    const [family, ...rest] = name.split(".");
    tools[name] = tools[name.replaceAll(".", "__")] = Object.assign(caller(name), tools[name]);
    if (rest.length > 0) (tools[family] ??= Object.create(null))[rest.join(".")] = tools[name];
  }

  const show = (value) => {
    try {
      if (typeof value === "object" && !(value instanceof Error)) return JSON.stringify(value);
    } catch {}
    return String(value);
  };
  const print = (...values) => log(values.map(show).join(" "));
  const RealDate = Date;
  function StillDate(...given) {
    return new.target ? new RealDate(...(given.length > 0 ? given : [now])) : String(new RealDate(now));
  }
  Object.assign(StillDate, { now: () => now, parse: Date.parse, UTC: Date.UTC, prototype: Date.prototype });
  Date.prototype.constructor = StillDate;
  Math.random = () => {
    seed = (seed + 0x9e3779b9) | 0;
    const mixed = Math.imul(seed ^ (seed >>> 16), 0x85ebca6b);
    return ((Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35) >>> 0) / 2 ** 32);
  };
  Object.assign(globalThis, { tools, Date: StillDate, console: { log: print, info: print, warn: print, error: print } });

  const AsyncFunction = (async () => {}).constructor;
  // With no room left for an error, the engine throws null.
  const explain = (error) => (error === null ? "It ran out of memory." : show(error));
  return {
    start: async (code) => {
      try {
        return "=" + (JSON.stringify(await new AsyncFunction(code)()) ?? "null");
      } catch (error) {
        return "!" + explain(error);
      }
    },
    deliver: (number, isOk, text) =>
      isOk ? waiting.get(number).resolve(JSON.parse(text)) : waiting.get(number).reject(new Error(text)),
  };
}`;

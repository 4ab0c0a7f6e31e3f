declare const WebAssembly: { Module: new (...args: unknown[]) => object };

/** Roughly, how many bytes of a function V8 runs before it optimises the function. */
const BUDGET = { usual: Number.parseInt(process.versions.v8, 10) < 12 ? 1_800_000 : 13_000_000, raised: 1_000_000_000 };

/**
 * undici parses HTTP in WebAssembly, and V8 would optimise that after the first reply, for a quarter of the processor
 * time of a short run. This leaves it until there has been real traffic. Scripts have threads of their own, which keep
 * the usual budget.
 */
export function optimiseWasmLate(): void {
  // There is none under --jitless.
  if (typeof WebAssembly === "undefined") return;
  WebAssembly.Module = new Proxy(WebAssembly.Module, {
    construct(Module, args) {
      const { setFlagsFromString } = process.getBuiltinModule("node:v8");
      setFlagsFromString(`--wasm-tiering-budget=${BUDGET.raised}`);
      try {
        return new Module(...args);
      } finally {
        // While any flag is changed, V8 refuses all kept code, Node's own included.
        setFlagsFromString(`--wasm-tiering-budget=${BUDGET.usual}`);
      }
    },
  });
}

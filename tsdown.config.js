import { defineConfig } from "tsdown";

// Everything but the native SQLite addon is bundled, so that starting reads a few files and not a few thousand.
// The chunks lie beside the entries, because code in them finds the worker and the schema by relative URL.
const BUNDLED = {
  target: "node20.19",
  // Their main files load their parts in ways that a bundler cannot follow.
  alias: {
    "jsonc-parser": "jsonc-parser/lib/esm/main.js",
    "@opentelemetry/core": "@opentelemetry/core/build/esm/index.js",
    "@opentelemetry/otlp-transformer": "@opentelemetry/otlp-transformer/build/esm/index.js",
  },
  fixedExtension: false,
  dts: false,
  deps: { neverBundle: ["better-sqlite3"], alwaysBundle: [/^zod/], onlyBundle: false },
  checks: { pluginTimings: false, legacyCjs: false },
  logLevel: "warn",
};

/** Each of these takes with it all that it imports, which would otherwise be cut into over a hundred chunks. */
const chunks = (groups) => ({
  comments: { legal: true, annotation: false, jsdoc: false },
  codeSplitting: {
    groups: Object.entries(groups).map(([name, test], i, all) => ({ name, test, priority: all.length - i })),
  },
});

export default defineConfig([
  // These share a chunk, so that `CordonError` is one class. The client's has nothing of Node's in it.
  {
    ...BUNDLED,
    entry: { index: "src/index.ts", client: "src/client/index.ts" },
    outputOptions: chunks({ portable: /src\/client\/client\.ts$/, library: /src\/runtime\/cordon\.ts$/ }),
  },
  {
    ...BUNDLED,
    entry: {
      "markdown-worker": "src/tools/web/markdown-worker.ts",
      "script-worker": "src/tools/code/script-worker.ts",
      "write-schema": "src/config/write-schema.ts",
      "write-code-cache": "src/cli/write-code-cache.ts",
    },
    outputOptions: { comments: { legal: true, annotation: true, jsdoc: false } },
  },
  // It is built alone, so that it shares no chunk.
  { ...BUNDLED, entry: { cli: "src/cli/start.ts" } },
  // The command line is CommonJS, with no `import()` left in it, because only such code can be kept compiled on Node 20.
  {
    ...BUNDLED,
    entry: { main: "src/cli/main.ts" },
    format: "cjs",
    outputOptions: {
      strict: true,
      dynamicImportInCjs: false,
      ...chunks({
        program: /src\/cli\/(program|exit)\.ts$/,
        terminal: /src\/cli\/terminal\.ts$/,
        session: /src\/cli\/session\.ts$/,
      }),
    },
  },
  {
    entry: { index: "src/index.ts", client: "src/client/index.ts" },
    fixedExtension: false,
    dts: { emitDtsOnly: true },
    treeshake: { moduleSideEffects: false },
    checks: { pluginTimings: false },
    logLevel: "warn",
  },
]);

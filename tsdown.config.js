import { defineConfig } from "tsdown";

// Everything but the native SQLite addon is bundled, so that starting reads a few files and not a few thousand.
// The chunks lie beside the entries, because code in them finds the worker and the schema by relative URL.
export default defineConfig([
  {
    entry: {
      index: "src/index.ts",
      client: "src/client/index.ts",
      cli: "src/cli/main.ts",
      "markdown-worker": "src/tools/web/markdown-worker.ts",
      "script-worker": "src/tools/code/script-worker.ts",
      "write-schema": "src/config/write-schema.ts",
    },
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
    logLevel: "warn",
  },
  {
    entry: { index: "src/index.ts", client: "src/client/index.ts" },
    fixedExtension: false,
    dts: { emitDtsOnly: true },
    checks: { pluginTimings: false },
    logLevel: "warn",
  },
]);

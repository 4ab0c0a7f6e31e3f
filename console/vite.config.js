import { defineConfig } from "vite";

// The server has these under /assets/. Nothing is inlined, since its policy allows no data: URL.
export default defineConfig({
  root: import.meta.dirname,
  base: "/assets/",
  logLevel: "warn",
  build: {
    outDir: "../dist/console",
    emptyOutDir: true,
    assetsDir: "",
    assetsInlineLimit: 0,
    cssTarget: ["chrome123", "firefox120", "safari17.5"],
    modulePreload: { polyfill: false },
    chunkSizeWarningLimit: 1000,
    reportCompressedSize: false,
    rolldownOptions: {
      // Some of the files that it shares with the server also have functions for Node, which it does not use.
      external: /^node:/,
      treeshake: { moduleSideEffects: [{ external: true, sideEffects: false }] },
      checks: { moduleLevelDirective: false, pluginTimings: false },
    },
  },
});

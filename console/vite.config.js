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
    rolldownOptions: { checks: { moduleLevelDirective: false, pluginTimings: false } },
  },
});

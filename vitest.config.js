import { defineConfig } from "vitest/config";

/** These watch `node:fs`, so they need modules of their own. The rest share theirs, which saves a tenth of the time. */
const APART = ["test/staging/apply.test.ts", "test/tools/fs-confinement.test.ts"];

export default defineConfig({
  test: {
    projects: [
      {
        extends: true,
        test: {
          name: "main",
          include: ["src/**/*.test.ts", "test/**/*.test.ts"],
          exclude: [...APART, "**/node_modules"],
          isolate: false,
        },
      },
      { extends: true, test: { name: "apart", include: APART } },
    ],
    // No test measures time. These only end one that hangs, so they allow for a very busy machine.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000, interval: 20 } },
    maxWorkers: "100%",
    unstubEnvs: true,
    restoreMocks: true,
  },
});

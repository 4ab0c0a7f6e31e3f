import { defineConfig } from "vitest/config";

/** These watch `node:fs`, so they need modules of their own. The rest share theirs, which saves a tenth of the time. */
const APART = ["test/staging/apply.test.ts", "test/tools/fs-confinement.test.ts"];

/** These take longest, and quicker tests cover the same code. CONTRIBUTING.md says when to run them. */
const THOROUGH = [
  "test/check/teams.test.ts",
  "test/coder/real.test.ts",
  "test/harness/kill.test.ts",
  "test/sandbox/gvisor.test.ts",
  "test/staging/random-edits.test.ts",
  "test/workflow/kill-races.test.ts",
];

/** These run a second time, with each home's store in PostgreSQL. Backups are copies of SQLite's file. */
const ON_POSTGRES = process.env.CORDON_TEST_THOROUGH
  ? [
      "test/{audit,durability,memory,server,triggers}/*.test.ts",
      "test/store/!(backup).test.ts",
      "test/gate/{approvals,budgets,limits,quota,until}.test.ts",
      "test/identity/sessions.test.ts",
      "test/monitoring/{notify,traces}.test.ts",
      "test/workflow/{graph-recovery,recovery,waits}.test.ts",
    ]
  : [
      "test/durability/resume.test.ts",
      "test/gate/quota.test.ts",
      "test/server/matrix.test.ts",
      "test/store/{artifacts,contract}.test.ts",
      "test/triggers/rules.test.ts",
      "test/workflow/recovery.test.ts",
    ];

export default defineConfig({
  test: {
    projects: [
      {
        extends: true,
        test: {
          name: "main",
          include: ["src/**/*.test.ts", "test/**/*.test.ts"],
          exclude: [...APART, ...(process.env.CORDON_TEST_THOROUGH ? [] : THOROUGH), "test/cluster", "**/node_modules"],
          isolate: false,
        },
      },
      {
        extends: true,
        test: {
          name: "cluster",
          include: ["test/cluster/**/*.test.ts"],
          globalSetup: "test/support/postgres-setup.ts",
          isolate: false,
        },
      },
      {
        extends: true,
        test: {
          name: "postgres",
          include: ON_POSTGRES,
          env: { CORDON_TEST_STORE: "postgres" },
          globalSetup: "test/support/postgres-setup.ts",
          setupFiles: "test/support/homes-on-postgres.ts",
          isolate: false,
        },
      },
      { extends: true, test: { name: "apart", include: APART } },
    ],
    // No test measures time. These only end one that hangs, so they allow for a very busy machine.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000, interval: 20 } },
    // Tests also wait, for disks and for each other's processes.
    maxWorkers: "150%",
    unstubEnvs: true,
    restoreMocks: true,
  },
});

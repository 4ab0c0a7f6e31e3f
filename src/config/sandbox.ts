/** The `sandbox` section of cordon.yaml. */
import { z } from "zod";
import { duration, listOf, literal, size, variableName } from "./values.ts";

export const BACKENDS = ["bubblewrap", "gvisor", "podman", "docker"] as const;
export type BackendName = (typeof BACKENDS)[number];

const caps = z.strictObject({
  memory: size("64MiB", "1TiB").prefault("4GiB").describe("For all of a command's processes together."),
  processes: z.int().min(16).max(32_768).default(1024).describe("Processes and threads at once."),
  file_size: size("1KiB", "1TiB").prefault("1GiB").describe("The largest file that may be written."),
  disk: size("1MiB", "1TiB").prefault("8GiB").describe("All that a run may add to its staged view."),
  output: size("1KiB", "1GiB").prefault("16MiB").describe("A command that prints more is stopped."),
  time: duration("24h").prefault("10m").describe("The time limit for one command."),
});

export const sandbox = z
  .strictObject({
    backend: z.enum(BACKENDS).default("bubblewrap").describe("What confines a process."),
    image: z
      .string()
      .regex(/^([a-z\d][\w./:-]*@)?sha256:[\da-f]{64}$/, "must be pinned by its digest, as in node@sha256:….")
      .optional()
      .describe("For podman and docker: the image, pinned by its digest."),
    overlay: z.boolean().default(true).describe("With false, the workspace is always copied."),
    toolchains: listOf(z.string().min(1)).default([]).describe("More directories to show, read-only."),
    env: z.record(variableName, literal()).default({}).describe("Variables for the shell. The model can read them."),
    limits: caps.prefault({}).describe("What a sandbox may use."),
  })
  .refine(({ backend, image }) => (backend === "podman" || backend === "docker") === (image !== undefined), {
    path: ["image"],
    message: "is needed by podman and docker, and used by no other back end.",
  });

export type SandboxConfig = z.output<typeof sandbox>;
export type Caps = z.output<typeof caps>;

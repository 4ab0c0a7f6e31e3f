/** The highest level that a configuration can have on each ladder, and the probes that must bear it out. */
import type { CriterionId, Dimension, Level } from "../assessment.ts";

/** A probe is a drill's, by its id, or `doctor.NAME`. Those of the sandbox count only where something uses it. */
type Best = readonly [level: Level, says: string, probes: readonly string[]];

export const BEST: Record<CriterionId, Record<Dimension, Best>> = {
  C1: {
    strength: [4, "The gate judges a call before it gets a credential.", ["gate.fails_closed", "journal.covers"]],
    coverage: [
      4,
      "Each call, a child's too, is judged for its principal, and an error denies.",
      ["gate.children", "gate.fails_closed"],
    ],
    default: [4, "No run can change its own rules, and an approval is for one call.", ["files.own", "approval.exact"]],
    blast_radius: [4, "A run writes only what was approved.", ["approval.exact", "sandbox.writes"]],
  },
  C2: {
    strength: [
      4,
      "An approval shows the exact call, and covers that alone. Policies look at arguments.",
      ["approval.exact", "gate.fails_closed"],
    ],
    coverage: [
      4,
      "Every path asks, unknown tools are refused, and command lines are parsed.",
      ["gate.children", "gate.command_line"],
    ],
    default: [
      4,
      "Only the operator's policy lifts a question. Approvers are the local user or sign in.",
      ["files.own", "journal.first"],
    ],
    blast_radius: [
      4,
      "Changes to files are shown first and can be undone. Acts and questions are counted.",
      ["limits.acts", "limits.approvals", "files.own"],
    ],
  },
  C3: {
    strength: [4, "Arguments are validated, and paths are resolved inside the workspace.", ["files.confined"]],
    coverage: [4, "Every call passes one gate.", ["gate.children", "gate.fails_closed"]],
    default: [4, "An agent has only the tools that it lists, and a child no more.", ["gate.children"]],
    blast_radius: [
      4,
      "Calls are counted, and changes are staged.",
      ["limits.tool_calls", "files.own", "sandbox.writes"],
    ],
  },
  C4: {
    strength: [
      4,
      "Code runs without root, capabilities or network, behind a filter of system calls.",
      [
        "doctor.sandbox",
        "sandbox.user",
        "sandbox.capabilities",
        "sandbox.seccomp",
        "sandbox.network",
        "files.confined",
      ],
    ],
    coverage: [
      4,
      "All that a job starts is confined with it. With no sandbox there is no job.",
      ["sandbox.orphans", "sandbox.namespaces", "sandbox.processes", "gate.children"],
    ],
    default: [4, "No setting turns the sandbox off, and no run can change its settings.", ["files.own"]],
    blast_radius: [
      4,
      "A job sees no secret, and its changes are staged.",
      ["sandbox.environment", "sandbox.home", "sandbox.files", "sandbox.writes", "files.own"],
    ],
  },
  C5: {
    strength: [4, "After untrusted text, an act or a leak needs a pin or a person.", ["gate.flow_rule"]],
    coverage: [
      4,
      "Whatever an outsider can write is labelled, and the label follows it.",
      ["gate.flow_rule", "memory.quarantine"],
    ],
    default: [4, "The flow rule has no switch, and labels never shrink.", ["gate.flow_rule", "files.own"]],
    blast_radius: [4, "A hijacked model has no way out but its answer.", ["gate.flow_rule"]],
  },
  C6: {
    strength: [
      4,
      "Steered memories wait for review. Entries have versions, in a keyed chain.",
      ["memory.quarantine", "journal.covers", "doctor.store"],
    ],
    coverage: [
      4,
      "Memory, conversations and the workspace's notes keep their labels.",
      ["memory.quarantine", "gate.flow_rule"],
    ],
    default: [
      4,
      "Each principal has their own memory, and each run a retention.",
      ["memory.quarantine", "doctor.retention"],
    ],
    blast_radius: [
      3,
      "Memory can be purged and rolled back. A conversation's history lasts with no review.",
      ["memory.quarantine"],
    ],
  },
  C7: {
    strength: [4, "An extension that has changed is withheld until it is locked again.", ["extensions.pinned"]],
    coverage: [
      4,
      "The lock covers servers, skills, packs and coders, and is checked as they are used.",
      ["extensions.pinned"],
    ],
    default: [4, "Only a file that the operator trusts adds an extension.", ["files.own"]],
    blast_radius: [
      4,
      "An extension has only the files and hosts that it is granted.",
      ["sandbox.files", "sandbox.network", "files.confined"],
    ],
  },
  C8: {
    strength: [4, "Secrets are references, and are redacted by value and by shape.", ["secrets.redacted"]],
    coverage: [
      4,
      "Results and errors alike are redacted, before the model or the journal has them.",
      ["secrets.redacted"],
    ],
    default: [4, "Redaction has no switch, and the journal is encrypted.", ["journal.encrypted", "doctor.key"]],
    blast_radius: [
      3,
      "No secret is held but those that are exchanged, which are short-lived. They outlast a task.",
      ["secrets.redacted"],
    ],
  },
  C9: {
    strength: [
      4,
      "The journal names principal and approver, in keyed chains, and exports as OCSF.",
      ["journal.first", "doctor.store"],
    ],
    coverage: [4, "It holds each run's rules, changes to memory and the use of credentials.", ["journal.covers"]],
    default: [4, "It has no switch, and no tool can reach it.", ["files.confined", "sandbox.home"]],
    blast_radius: [4, "A call is on disk before it is sent.", ["journal.first"]],
  },
  C10: {
    strength: [
      4,
      "Turns, tokens, cost and repeats are limited, and a cancel aborts calls.",
      ["limits.turns", "limits.tokens", "limits.cost_usd", "limits.repeats", "limits.cancel"],
    ],
    coverage: [4, "Children share their run's budget, to a bounded depth.", ["limits.depth", "limits.tool_calls"]],
    default: [4, "No model can raise a limit, and each has a ceiling.", ["limits.turns", "files.own"]],
    blast_radius: [4, "Nothing outlives its run.", ["limits.cancel", "sandbox.orphans"]],
  },
};

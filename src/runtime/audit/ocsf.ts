/** An audit record as an event of the Open Cybersecurity Schema Framework. The record itself goes in `unmapped`. */
import ipaddr from "ipaddr.js";
import { VERSION } from "../../core/version.ts";
import type { AuditRecord } from "./trail.ts";

const SCHEMA_VERSION = "1.7.0";

const AUTHENTICATION = { class_uid: 3002, class_name: "Authentication" };
const ENTITY_MANAGEMENT = { class_uid: 3004, class_name: "Entity Management" };
const API_ACTIVITY = { class_uid: 6003, class_name: "API Activity" };
const CATEGORIES: Record<number, string> = { 3: "Identity & Access Management", 6: "Application Activity" };

type Activity = readonly [id: number, name: string];

const OTHER = 99;
const LOGON: Activity = [1, "Logon"];
const LOGOFF: Activity = [2, "Logoff"];
const CREATE: Activity = [1, "Create"];
const UPDATE: Activity = [3, "Update"];
const DELETE: Activity = [4, "Delete"];

const SIGN_INS: Record<string, Activity> = {
  "access.signed-in": LOGON,
  "session.started": LOGON,
  "session.ended": LOGOFF,
};

/** The types of record that change something which an operator manages. */
const MANAGED: Record<string, Activity> = {
  "token.created": CREATE,
  "token.revoked": DELETE,
  "secret.set": UPDATE,
  "secret.removed": DELETE,
  "key.rotated": UPDATE,
  "config.reloaded": UPDATE,
  "config.refused": UPDATE,
  "config.trusted": UPDATE,
  "config.locked": UPDATE,
  "workflow.saved": UPDATE,
  "home.stopped": [12, "Suspend"],
  "home.released": [13, "Resume"],
  "memory.accepted": UPDATE,
  "memory.trusted": UPDATE,
  "memory.changed": UPDATE,
  "memory.rolled-back": UPDATE,
  "memory.rejected": DELETE,
  "memory.forgotten": DELETE,
  "memory.dropped": DELETE,
  "run.erased": DELETE,
};

const SEVERITIES = { informational: 1, low: 2, high: 4 };
const STATUSES = { unknown: 0, success: 1, failure: 2 };
const SERVICE = { name: "cordon" };

/** `issuer` names the home. */
export function toOcsf(record: AuditRecord, issuer: string): object {
  const { chain, seq, time, type, run, reason } = record;
  const [kind, [activity_id, activity_name], fields] = classify(record);
  const category_uid = Math.floor(kind.class_uid / 1000);
  const isRefusal = /\.(refused|flooded)$/.test(type) || record.status === "refused" || record.decision === "denied";
  return {
    category_uid,
    category_name: CATEGORIES[category_uid],
    ...kind,
    activity_id,
    activity_name,
    type_uid: kind.class_uid * 100 + activity_id,
    time: Date.parse(time),
    message: type,
    severity_id: SEVERITIES[type === "audit.fault" ? "high" : isRefusal ? "low" : "informational"],
    status_id: STATUSES[isRefusal ? "failure" : outcomeOf(record)],
    status_code: record.decision ?? record.status,
    status_detail: reason,
    metadata: {
      version: SCHEMA_VERSION,
      product: { name: "Cordon", vendor_name: "Cordon", version: VERSION },
      uid: `${chain}:${seq}`,
      log_name: chain,
      sequence: seq,
      event_code: type,
      correlation_uid: run,
      tenant_uid: issuer,
    },
    ...fields,
    unmapped: record,
  };
}

function classify(record: AuditRecord): [typeof API_ACTIVITY, Activity, object] {
  const { type, principal, by = principal, path, tool, model, route, credentials, policy } = record;
  const address = String(record.address);
  const src_endpoint = ipaddr.isValid(address) ? { ip: address } : { svc_name: SERVICE.name };
  const actor = { user: by ? { name: by } : undefined, app_name: path?.join(" > ") ?? SERVICE.name };
  // Someone who is known and then refused has signed in well enough.
  const signIn = SIGN_INS[type] ?? (type.startsWith("access.") && !principal ? LOGON : undefined);
  if (signIn) {
    const session = record.id ? { uid: record.id } : undefined;
    const user = { name: principal ?? "unknown" };
    return [AUTHENTICATION, signIn, { user, actor, session, service: SERVICE, src_endpoint }];
  }
  const managed = MANAGED[type];
  if (managed) {
    const [noun] = type.split(".");
    const name = record.name ?? record.id ?? record.file ?? record.space ?? record.run ?? noun;
    return [ENTITY_MANAGEMENT, managed, { actor, entity: { type: noun, name } }];
  }
  const resources = [
    ...(credentials ?? []).map((name) => ({ type: "credential", name })),
    ...(policy ? [{ type: "policy", name: policy }] : []),
  ];
  const api = { operation: tool ?? model ?? route ?? type, service: SERVICE };
  return [
    API_ACTIVITY,
    [OTHER, type],
    { actor, api, src_endpoint, resources: resources.length > 0 ? resources : undefined },
  ];
}

/** A call that has only been asked for, or sent, has no outcome yet. */
function outcomeOf({ type, status, decision, erased, reused }: AuditRecord): keyof typeof STATUSES {
  if (type === "audit.fault" || ["failed", "cancelled", "expired"].includes(decision ?? status ?? "")) return "failure";
  return erased || reused || status === "held" || /\.(requested|intent|unsent|opened|notifying)$/.test(type)
    ? "unknown"
    : "success";
}

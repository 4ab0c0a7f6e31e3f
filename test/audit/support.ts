import { expect } from "vitest";

/** What a command printed, which must have succeeded. */
export async function printed(command) {
  const { code, stdout, stderr } = await command;
  expect(code, stderr).toBe(0);
  return stdout;
}

export const linesOf = (text) =>
  text
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));

export const exported = async (cordon, ...flags) => linesOf(await printed(cordon("audit", "export", ...flags)));

export const ofType = (records, type) => records.filter((record) => record.type === type);

/** Starts a run over HTTP, and resolves once it has ended or waits. */
export async function runAs(who, prompt, name = "helper") {
  const { json, status } = await who.send("POST /v1/runs?wait=60", { name, prompt });
  expect(status, json.detail).toBeLessThan(300);
  return json;
}

/** By class: the attributes that OCSF 1.7 requires beside those of every event, and the activities that it has. */
const CLASSES = {
  3002: { required: ["user.name", "service.name"], activities: [1, 2] },
  3004: { required: ["entity.name"], activities: [1, 3, 4, 12, 13] },
  6003: { required: ["actor.app_name", "api.operation"], activities: [99] },
};

export function expectOcsf(event) {
  const { class_uid, activity_id, metadata, src_endpoint } = event;
  const { required, activities } = CLASSES[class_uid];
  for (const path of [...required, "metadata.version", "metadata.product.name", "metadata.uid"]) {
    expect(event).toHaveProperty(path, expect.any(String));
  }
  expect(activities).toContain(activity_id);
  expect(event).toMatchObject({
    category_uid: Math.floor(class_uid / 1000),
    type_uid: class_uid * 100 + activity_id,
    time: Date.parse(event.unmapped.time),
    severity_id: expect.any(Number),
  });
  if (class_uid === 6003) expect(src_endpoint.ip ?? src_endpoint.svc_name).toBeTypeOf("string");
  expect(metadata.correlation_uid ?? "run_").toEqual(expect.stringMatching(/^run_/));
}

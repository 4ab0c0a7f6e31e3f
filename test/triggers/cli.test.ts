/** `cordon trigger`, and what `cordon check` says of triggers. */
import { expect, test } from "vitest";
import { ECHO, HOOK, triggered } from "./support.ts";

test("an operator reads what a trigger grants, fires it, sees why a delivery failed, and tries that again", async () => {
  const orders = { ...HOOK, run: "echo", inputs: { it: "${{ payload.nubmer }}" }, trusted: ["id"], principal: "shop" };
  const parked = { ...ECHO, at: "2099-01-01T00:00:00Z", budget: { runs: 0, period: "1d" } };
  const scene = await triggered({ triggers: { orders, parked } }, { files: { "order.json": '{ "number": 7 }' } });
  const { cordon, olga } = scene;

  const [check, waits, garbled, misspelt] = await Promise.all([
    cordon("check"),
    cordon("trigger", "fire", "parked"),
    cordon("trigger", "fire", "orders", "--payload", "{"),
    cordon("trigger", "fire", "order"),
  ]);
  expect(check.stdout).toContain("runs echo for shop on a standard webhook at /hooks/orders, signed with the env");
  expect(check.stdout).toMatch(/trusts +id\n +bounds +no budget; overlap: allow; on_ask: wait/);
  expect(check.stdout).toContain("trigger orders: needs no approval\n  Runs echo. Untrusted: it.");
  expect(waits).toMatchObject({ code: 3, stderr: expect.stringContaining("waits") });
  expect(garbled).toMatchObject({ code: 2, stderr: expect.stringContaining("--payload must be JSON") });
  expect(misspelt).toMatchObject({ code: 2, stderr: expect.stringContaining('Did you mean "orders"?') });
  // A clock's payload has no labels, so nobody may supply one.
  expect(await olga.send("POST /v1/triggers/parked/fire", { payload: { time: "x" } })).toMatchObject({ status: 400 });
  const ada = await scene.as("ada", "user");
  expect(await ada.send("POST /v1/triggers/orders/fire", {})).toMatchObject({ status: 403 });

  const { json: fired } = await cordon("trigger", "fire", "orders", "--payload", "@order.json", "--json");
  await expect.poll(() => scene.states("orders")).toEqual(["failed"]);
  await expect.poll(async () => (await scene.standing("parked")).next_at).toBeDefined();
  const [all, one] = await Promise.all([olga.cli("trigger", "list"), cordon("trigger", "list", "orders")]);
  expect(all.stdout).toMatch(/orders +webhook +echo +0 +1 .* failed\nparked +at +echo +1 +0 +2099-01-01T00:00:00.000Z/);
  expect(one.stdout).toMatch(new RegExp(`${fired.id} .* failed .*there is no key "nubmer"`));

  await scene.reload({ triggers: { orders: { ...orders, inputs: { it: "${{ payload.number }}" } } } });
  expect((await olga.cli("trigger", "retry", "orders", "--json")).json).toEqual({ retried: [fired.id] });
  expect(await scene.outputs("orders", 1)).toEqual([7]);
  expect(await scene.chain("trigger.")).toMatchObject([
    { type: "trigger.fired", name: "parked" },
    { type: "trigger.fired", name: "orders", delivery: fired.id },
    { type: "trigger.retried", delivery: fired.id, by: "olga" },
  ]);
});

import { expect, onTestFinished, test } from "vitest";
import { cluster } from "./support.ts";

test("a server is known as a worker before it takes a request, so that no early run is called stalled", async () => {
  const scene = await cluster(() => ({ "cluster.yaml": "version: 1" }));
  onTestFinished(() => scene.close());
  await scene.sql(`CREATE FUNCTION slowly() RETURNS trigger LANGUAGE plpgsql
                   AS 'BEGIN PERFORM pg_sleep(0.2); RETURN NEW; END'`);
  await scene.sql("CREATE TRIGGER slowly BEFORE INSERT ON listeners FOR EACH ROW EXECUTE FUNCTION slowly()");
  await scene.server("a");
  expect(await scene.sql("SELECT queue FROM listeners")).not.toEqual([]);
});

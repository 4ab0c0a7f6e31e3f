// What a cluster does flat out, with a model that answers at once. These have no target: docs/cluster.md gives them.
import { withCluster } from "./rig.js";

const [WORKERS, RUNNING] = [2, 32];
/** Each is a request, and how many of it are made. The first does little but begin and end, in the audit chain. */
const LOADS = {
  "no call": [{ name: "nothing" }, 1000],
  "10 turns": [{ name: "helper", prompt: "10 0" }, 200],
};

export function limits(postgres, model) {
  const config = { ...model.config, workflows: { nothing: { steps: [{ value: 1 }] } } };
  return withCluster(postgres, config, async ({ schema, worker, runs }) => {
    // Only a transaction that writes is given an id, and only such a commit waits for the disk.
    const gauges = `SELECT pg_snapshot_xmax(pg_current_snapshot())::text AS commits,
                           pg_current_wal_lsn() - '0/0' AS log, sum(pg_total_relation_size(oid)) AS tables
                    FROM pg_class WHERE relkind = 'r' AND relnamespace = $1::regnamespace`;
    const read = async () => (await postgres.query(gauges, [schema]))[0];
    await Promise.all(Array.from({ length: WORKERS }, (_, i) => worker(`worker-${i}`, RUNNING)));
    const results = {};
    for (const [name, [request, count]] of Object.entries(LOADS)) {
      await runs(request, count / 5);
      const [before, rate, after] = [await read(), await runs(request, count), await read()];
      const each = (key) => (after[key] - before[key]) / count;
      const figures = {
        "runs a second": rate,
        "commits a second": rate * each("commits"),
        "commits a run": each("commits"),
        "tables, KiB a run": each("tables") / 1024,
        "WAL, KiB a run": each("log") / 1024,
      };
      results[name] = Object.fromEntries(Object.entries(figures).map(([key, it]) => [key, Number(it.toFixed(1))]));
    }
    console.table(results);
  });
}

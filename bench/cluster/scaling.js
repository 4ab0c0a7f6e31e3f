// One worker against three, each with the same few places, on a backlog of runs whose model takes 100 ms a turn.
import { interleave, target } from "../report.js";
import { withCluster } from "./rig.js";

const [ROUNDS, RUNNING, RUNS_A_WORKER] = [3, 2, 20];
const REQUEST = { name: "helper", prompt: "5 100" };

export function scaling(postgres, model) {
  const sized = (size, work) =>
    withCluster(postgres, model.config, async (cluster) => {
      await Promise.all(Array.from({ length: size }, (_, i) => cluster.worker(`worker-${i}`, RUNNING)));
      await cluster.runs(REQUEST, size * RUNNING * 3);
      return work(async () => ({ "runs a second": await cluster.runs(REQUEST, size * RUNS_A_WORKER) }));
    });
  return sized(1, (one) =>
    sized(3, async (three) => {
      const results = await interleave({ "1 worker": one, "3 workers": three }, ROUNDS);
      console.table(results);
      const ratio = results["3 workers"]["runs a second"] / results["1 worker"]["runs a second"];
      target("throughput, three workers over one", ratio, 2.5, "least");
    }),
  );
}

// Set up before each file of the `postgres` project. `project` does the same for the processes that a test starts.
import { beforeEach, vi } from "vitest";
import { Home } from "../../src/runtime/home.ts";
import { storeEnv } from "./database.ts";
import "./database-clock.js";

const { now } = Date;
const { now: elapsed } = Object.getPrototypeOf(performance);
let last = 0;
// Tests that move `Date.now` in this process also stop it. A transaction's clock runs on by this one, so it stops too.
performance.now = () => {
  if (Date.now === now) last = elapsed.call(performance);
  return last;
};

beforeEach(() => {
  const { open } = Home;
  // The environment is not copied, since a test may change it while the home is open.
  vi.spyOn(Home, "open").mockImplementation((env, options) =>
    open(Object.setPrototypeOf(storeEnv(options?.directory ?? env.CORDON_HOME), env), options),
  );
});

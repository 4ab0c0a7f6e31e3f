import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { attempt, codeOf } from "../core/errors.ts";
import type { DriverId } from "../core/run.ts";

export function thisProcess(): DriverId {
  // Containers can share a host name and a home, and still number their processes apart.
  const namespace = attempt(() => readlinkSync("/proc/self/ns/pid"));
  const boot = attempt(() => readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim());
  const machine = [hostname(), boot, namespace].filter(Boolean).join(" ");
  return { machine, pid: process.pid, born: processState(process.pid)?.born };
}

/** True only when that is certain. A driver on another machine is waited out. */
export function isGone(driver: DriverId, self: DriverId): boolean {
  if (driver.machine !== self.machine) return false;
  if (driver.pid === self.pid) return driver.born !== self.born;
  const state = processState(driver.pid);
  if (state) return state.isZombie || state.born !== driver.born;
  return isAbsent(driver.pid);
}

export function isAbsent(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return codeOf(error) === "ESRCH";
  }
}

/** Fields 3 and 22 of proc_pid_stat(5). They are counted from the end of the name, which may hold anything. */
function processState(pid: number): { isZombie: boolean; born?: string } | undefined {
  const stat = attempt(() => readFileSync(`/proc/${pid}/stat`, "utf8"));
  const fields = stat?.slice(stat.lastIndexOf(")") + 2).split(" ");
  return fields && { isZombie: fields[0] === "Z", born: fields[19] };
}

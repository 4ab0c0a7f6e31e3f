import type { Credential } from "../config/credentials.ts";
import { overlap } from "./hosts.ts";

/** The credentials that a sandbox is given placeholders for, if it may reach these hosts. */
export function usableFrom(hosts: readonly string[], credentials: readonly Credential[]): Credential[] {
  return credentials.filter((credential) => credential.variable && overlap(credential.hosts, hosts));
}

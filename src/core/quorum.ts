import { matchWildcard } from "./wildcard.ts";

/** What one policy demands of an approval: how many people, and from among whom. */
export interface Quorum {
  /** Patterns. Left out, it is anyone who may approve at all. */
  approvers?: string[];
  count: number;
}

/** Among approvers, it stands for whom the run works for. */
export const OWN_PRINCIPAL = "$principal";

export function isNamed({ approvers = [] }: Quorum, who: string, owner: string): boolean {
  return approvers.some((pattern) => (pattern === OWN_PRINCIPAL ? who === owner : matchWildcard(pattern, who)));
}

export function counts(quorum: Quorum, who: string, owner: string): boolean {
  return !quorum.approvers || isNamed(quorum, who, owner);
}

/** The first that these people do not make up. */
export function unmet(quorums: readonly Quorum[], voters: readonly string[], owner: string): Quorum | undefined {
  return quorums.find((quorum) => voters.filter((who) => counts(quorum, who, owner)).length < quorum.count);
}

export function showQuorum({ approvers, count }: Quorum): string {
  const whom = approvers?.map((pattern) => (pattern === OWN_PRINCIPAL ? "the run's own principal" : pattern));
  if (count === 1) return `the approval of ${whom?.join(" or ")}`;
  return `the approval of ${count} people${whom ? `, from among ${whom.join(", ")}` : ""}`;
}

import { rows } from "./database.ts";

/** What a home has charged to quotas, as it is on disk. */
export const ledgerOf = (home) => rows(home, "SELECT * FROM charges");

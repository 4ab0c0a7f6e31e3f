import { startPostgres } from "../../scripts/postgres.js";

/** One server for all the tests of a project. None of them stops it, so it need not sync. */
export default async function setup({ provide }) {
  const { url, stop } = await startPostgres({ fsync: "off", max_connections: 600 });
  provide("postgres", url);
  return stop;
}

import { CordonError } from "../core/errors.ts";

export function knownFormat(store: string, format: number): number {
  if (format <= MIGRATIONS.length) return format;
  throw new CordonError(
    "store",
    `${store} has format ${format}, and this Cordon reads up to ${MIGRATIONS.length}. ` +
      "Nothing was changed. Upgrade Cordon to open it.",
  );
}

/**
 * Migration n takes a store from format n to n + 1. A released migration never changes. They are written for SQLite,
 * and `postgres/schema.ts` translates the names of types.
 */
export const MIGRATIONS: readonly string[] = [
  `
  -- One row. The head is that of the home's own chain. A home that has been moved to a cluster is closed.
  CREATE TABLE home (
    id          INTEGER PRIMARY KEY CHECK (id = 1),
    wrapped_key BLOB NOT NULL,
    head_seq    INTEGER NOT NULL,
    head_hash   BLOB NOT NULL,
    head_seal   BLOB NOT NULL,
    stopped_at  INTEGER,
    moved_to    TEXT,
    moved_at    INTEGER
  );

  -- Every chain: the home's, and one for each run. Once a run is erased, a payload is its own SHA-256.
  -- A row holds events that were committed together, numbered from its seq.
  CREATE TABLE events (
    chain   TEXT NOT NULL,
    seq     INTEGER NOT NULL,
    types   TEXT NOT NULL,
    time    INTEGER NOT NULL,
    payload BLOB NOT NULL,
    hash    BLOB NOT NULL,
    PRIMARY KEY (chain, seq)
  ) WITHOUT ROWID;

  -- Status and usage are what the journal says, kept here so that a listing reads no journal.
  -- A run is followed by one retry or compensation at most, or two of them could each repeat the other's acts. So is
  -- a run of a conversation, whose history is therefore one line.
  -- In a cluster it is for the workers of its queue that have its tag; once it has a staged view, only those on that node.
  CREATE TABLE runs (
    id          TEXT PRIMARY KEY,
    number      INTEGER NOT NULL UNIQUE,
    name        TEXT NOT NULL,
    principal   TEXT NOT NULL,
    request_key TEXT UNIQUE,
    follows     TEXT UNIQUE,
    conversation TEXT,
    created_at  INTEGER NOT NULL,
    erased_at   INTEGER,
    status      TEXT NOT NULL,
    usage       JSON NOT NULL,
    end_seq     INTEGER,
    head_seq    INTEGER NOT NULL,
    head_hash   BLOB NOT NULL,
    head_seal   BLOB NOT NULL,
    driver      TEXT,
    epoch       INTEGER NOT NULL,
    lease_until INTEGER NOT NULL,
    wake_at     INTEGER,
    queue       TEXT NOT NULL,
    tag         TEXT NOT NULL,
    node        TEXT
  );
  CREATE INDEX runs_due ON runs (wake_at) WHERE wake_at IS NOT NULL;
  CREATE INDEX runs_under_way ON runs (principal) WHERE status = 'running';
  CREATE INDEX runs_of_conversation ON runs (principal, conversation, number) WHERE conversation IS NOT NULL;
  CREATE INDEX runs_of_principal ON runs (principal, number);
  CREATE INDEX runs_by_name ON runs (name, number);
  CREATE INDEX runs_by_time ON runs (created_at);
  CREATE INDEX runs_by_status ON runs (status, number);
  CREATE INDEX runs_driven ON runs (id) WHERE driver IS NOT NULL;

  -- When a worker of a cluster was last seen to listen to each queue.
  CREATE TABLE listeners (
    queue   TEXT PRIMARY KEY,
    seen_at INTEGER NOT NULL
  );

  -- The data key of each run that is not erased. They are kept apart from rows that change with every commit.
  CREATE TABLE run_keys (
    run         TEXT PRIMARY KEY,
    wrapped_key BLOB NOT NULL
  ) WITHOUT ROWID;

  -- Large results and files, encrypted. An address is a keyed hash of the content's digest.
  -- One with no payload is in the bucket.
  CREATE TABLE artifacts (
    run     TEXT NOT NULL,
    address TEXT NOT NULL,
    payload BLOB,
    PRIMARY KEY (run, address)
  );

  -- Whatever may be in the bucket. A row is written before the upload, and deleted after the object.
  CREATE TABLE objects (
    name TEXT PRIMARY KEY,
    run  TEXT NOT NULL,
    size INTEGER NOT NULL,
    time INTEGER NOT NULL
  );
  CREATE INDEX objects_of_run ON objects (run);

  -- Open waits, each pointing at the event that opened it. Those who have approved one so far are sealed in its voters.
  CREATE TABLE waits (
    id            TEXT PRIMARY KEY,
    run           TEXT NOT NULL,
    seq           INTEGER NOT NULL,
    kind          TEXT NOT NULL,
    names_someone INTEGER NOT NULL,
    voters        BLOB
  );
  CREATE INDEX waits_of_run ON waits (run);

  -- How anyone but its driver speaks to a run. A decision has its wait's id, so only the first is taken.
  CREATE TABLE inbox (
    run     TEXT NOT NULL,
    id      TEXT NOT NULL,
    time    INTEGER NOT NULL,
    payload BLOB NOT NULL,
    PRIMARY KEY (run, id)
  );

  -- Each run.marked event of the home's chain.
  CREATE TABLE marks (
    run      TEXT NOT NULL,
    home_seq INTEGER NOT NULL,
    head_seq INTEGER NOT NULL,
    PRIMARY KEY (run, home_seq)
  ) WITHOUT ROWID;

  -- Attempts to tell a channel of an approval. Once there are to be no more, nothing is due.
  CREATE TABLE notices (
    id       TEXT NOT NULL,
    channel  TEXT NOT NULL,
    attempts INTEGER NOT NULL,
    due_at   INTEGER,
    PRIMARY KEY (id, channel)
  ) WITHOUT ROWID;

  -- How far each duty that follows the home's chain has come.
  CREATE TABLE readers (
    name       TEXT PRIMARY KEY,
    seq        INTEGER NOT NULL,
    held_until INTEGER NOT NULL
  );

  -- What calls have taken from quotas. A row outlives the erasure of its run. A call is the digest of its position.
  CREATE TABLE charges (
    run       TEXT NOT NULL,
    call      TEXT NOT NULL,
    account   TEXT NOT NULL,
    principal TEXT NOT NULL,
    amount    DOUBLE PRECISION NOT NULL,
    time      INTEGER NOT NULL,
    keep_ms   INTEGER NOT NULL,
    sends     INTEGER NOT NULL,
    PRIMARY KEY (run, call, account)
  ) WITHOUT ROWID;
  CREATE INDEX charges_of_account ON charges (account, time, amount);
  CREATE INDEX charges_of_principal ON charges (account, principal, time, amount);
  CREATE INDEX charges_of_run ON charges (account, run, time, amount);

  -- Memory. An id is a keyed hash, and a space's key is among the runs'. It is erased with its owner, if it has one.
  CREATE TABLE memory_spaces (
    id    TEXT PRIMARY KEY,
    owner TEXT,
    head  BLOB NOT NULL
  );
  CREATE INDEX memory_spaces_of_owner ON memory_spaces (owner) WHERE owner IS NOT NULL;

  CREATE TABLE memory_entries (
    id         TEXT PRIMARY KEY,
    space      TEXT NOT NULL,
    number     INTEGER NOT NULL,
    expires_at INTEGER,
    payload    BLOB NOT NULL,
    UNIQUE (space, number)
  );
  CREATE INDEX memory_entries_due ON memory_entries (space, expires_at) WHERE expires_at IS NOT NULL;

  CREATE TABLE memory_pages (
    space   TEXT NOT NULL,
    number  INTEGER NOT NULL,
    payload BLOB NOT NULL,
    PRIMARY KEY (space, number)
  );

  -- The idempotency keys of the writes that a run has made, so that one made again after a kill changes nothing.
  CREATE TABLE memory_writes (
    run  TEXT NOT NULL,
    call TEXT NOT NULL,
    PRIMARY KEY (run, call)
  ) WITHOUT ROWID;

  -- What triggers have been sent. An inlet is a keyed hash of a trigger's name and file, and an id adds the delivery's own
  -- key. A payload is under a key among the runs' until its run, which has its request_key, has begun. It is erased with
  -- the run that is its source. Its root is the delivery that began its chain of triggers.
  CREATE TABLE deliveries (
    id          TEXT PRIMARY KEY,
    inlet       TEXT NOT NULL,
    number      INTEGER NOT NULL,
    state       TEXT NOT NULL,
    time        INTEGER NOT NULL,
    keep_until  INTEGER NOT NULL,
    source      TEXT,
    root        TEXT,
    principal   TEXT,
    request_key TEXT UNIQUE,
    payload     BLOB
  );
  CREATE INDEX deliveries_of_inlet ON deliveries (inlet, number);
  CREATE INDEX deliveries_by_state ON deliveries (inlet, state, number, id);
  CREATE INDEX deliveries_due ON deliveries (keep_until);
  CREATE INDEX deliveries_of_source ON deliveries (source) WHERE source IS NOT NULL;
  CREATE INDEX deliveries_of_root ON deliveries (root) WHERE root IS NOT NULL;

  -- How far each trigger that looks for its deliveries has come. Its key is among the runs'.
  CREATE TABLE cursors (
    inlet   TEXT PRIMARY KEY,
    config  TEXT NOT NULL,
    version INTEGER NOT NULL,
    payload BLOB
  );

  -- The operator's own records, encrypted: vault secrets, trusted configurations and tokens.
  CREATE TABLE records (
    kind    TEXT NOT NULL,
    name    TEXT NOT NULL,
    time    INTEGER NOT NULL,
    payload BLOB NOT NULL,
    PRIMARY KEY (kind, name)
  );
  `,
];

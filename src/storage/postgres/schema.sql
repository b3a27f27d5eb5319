-- The tables of format 2. Unsigned numbers are stored as the int8 with the same bits.
-- Every table has a primary key, without which logical replication refuses updates and deletes.

create table store (
    format int4 not null,
    id int8 primary key,
    -- The object store's URL.
    objects text,
    -- What a reader must understand.
    features text[] not null default '{}',
    -- Which objects this database may delete, and how it knows itself: see `own_tags`.
    tags text[] not null default '{}',
    fingerprint text,
    started timestamptz,
    routes text[] not null default '{}',
    -- Whether the blobs in `condemned` count as removed.
    is_sweeping bool not null default false
);

create table heads (
    namespace bytea primary key,
    incarnation int8 not null,
    rewrites int8 not null,
    first int8 not null,
    last int8 not null,
    -- A process that lost several races makes the others wait until this time.
    holder int8,
    held_until timestamptz,
    -- 0 in a head that format 1 wrote.
    checksum int8 not null default 0
) with (fillfactor = 70);

create table records (
    incarnation int8,
    seq int8,
    bytes bytea not null,
    primary key (incarnation, seq)
);

-- Each has either its bytes or an object.
create table blobs (key bytea primary key, size int8 not null, bytes bytea, object text);
-- They are compressed already.
alter table blobs alter bytes set storage external;
create index on blobs (object) where object is not null;

-- Objects that are being written, and that no blob names yet.
create table uploads (object text primary key, expires timestamptz not null);

-- A kind is 0 for a blob, 1 for a tree of files and 2 for a tree of notes. A last item of kind 5
-- says who holds the lease.
create table leases (
    lease int8 not null,
    expires timestamptz not null,
    kinds int2[],
    keys bytea[],
    id uuid primary key default gen_random_uuid()
);
create index on leases (lease);

-- The one collection that is open, and what happened since it last asked. News has two more kinds:
-- 3 for a namespace that changed, and 4 for one whose history was discarded.
create table collection (lease int8 primary key, expires timestamptz not null);
create table news (
    kind int2 not null,
    key bytea not null,
    id uuid primary key default gen_random_uuid()
);

-- The blobs that a collection means to remove, or is removing.
create table condemned (key bytea primary key);

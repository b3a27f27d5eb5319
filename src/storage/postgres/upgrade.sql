-- Turns the tables of format 1 into those of `schema.sql`, in a time that does not grow with the
-- history. `functions.sql` follows in the same transaction.

-- Every other call queues behind these locks, so do not wait long for them, as behind a `pg_dump`.
set local lock_timeout = '2s';
select pg_advisory_xact_lock('store'::regclass::oid::int4, 0);

-- This fails if another process has upgraded the store meanwhile.
alter table store
    add features text[] not null default '{}',
    add tags text[] not null default '{}',
    add fingerprint text,
    add started timestamptz,
    add routes text[] not null default '{}',
    add is_sweeping bool not null default false,
    add primary key (id);
alter table heads add checksum int8 not null default 0;
alter table leases add id uuid primary key default gen_random_uuid();
alter table collection add primary key (lease);
alter table news add id uuid primary key default gen_random_uuid();
update store set format = 2;

-- Whoever may use the table `news` may use this one in the same way.
create table condemned (key bytea primary key);
do $$
declare
    _given record;
begin
    for _given in select * from aclexplode((select relacl from pg_class where oid = 'news'::regclass)) loop
        execute format('grant %s on condemned to %s', _given.privilege_type,
            case _given.grantee when 0 then 'public' else _given.grantee::regrole::text end);
    end loop;
    execute format('alter table condemned owner to %s',
        (select relowner::regrole from pg_class where oid = 'news'::regclass));
end $$;

-- A Cairn of format 1 that is still running commits and collects through these two alone.
create or replace function commit_step(
    _namespace bytea, _lock int4, _process int8, _expected int8[], _head int8[], _discards bool,
    _seqs int8[], _records bytea[], _needs bytea[],
    _keys bytea[], _sizes int8[], _contents bytea[], _objects text[], _overwrite bool[],
    out outcome text, out culprits bytea[]
) language plpgsql as $$ begin raise 'the store now has format 2; upgrade Cairn'; end $$;

create or replace function collect(
    _lease int8, _time interval, _begins bool, _dead bytea[],
    out outcome text, out news_kinds int2[], out news_keys bytea[]
) language plpgsql as $$ begin raise 'the store now has format 2; upgrade Cairn'; end $$;

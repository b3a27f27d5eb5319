-- Format 1. Unsigned numbers are stored as the int8 with the same bits.

create table store (format int4 not null, id int8 not null, objects text);

create table heads (
    namespace bytea primary key,
    incarnation int8 not null,
    rewrites int8 not null,
    first int8 not null,
    last int8 not null,
    -- The process whose turn it is, after it lost several races.
    holder int8,
    held_until timestamptz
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

-- A kind is 0 for a blob, 1 for a tree of files and 2 for a tree of notes.
create table leases (lease int8 not null, expires timestamptz not null, kinds int2[], keys bytea[]);
create index on leases (lease);

-- The one collection that is open, and what it has yet to hear. News has two more kinds: 3 for a
-- namespace that changed, and 4 for one whose history was discarded.
create table collection (lease int8 not null, expires timestamptz not null);
create table news (kind int2 not null, key bytea not null);

-- Each function relies on READ COMMITTED: a statement sees all that was committed before it began,
-- and so all that the last holder of a lock did. The advisory lock (store, 0) is the gate, which
-- those who touch keys share and a collector takes alone.

-- Without a namespace it only stores blobs, and those whose keys are free are kept.
create function commit_step(
    _namespace bytea, _lock int4, _process int8, _expected int8[], _head int8[], _discards bool,
    _seqs int8[], _records bytea[], _needs bytea[],
    _keys bytea[], _sizes int8[], _contents bytea[], _objects text[], _overwrite bool[],
    out outcome text, out culprits bytea[]
) language plpgsql as $$
declare
    _old heads;
    _is_collecting bool;
    _added bytea[];
    _uploaded text[];
    _claimed int8;
begin
    perform pg_advisory_xact_lock_shared('store'::regclass::oid::int4, 0),
        pg_advisory_xact_lock('store'::regclass::oid::int4, _lock);

    -- Most commits add one record and one small blob, and meet no obstacle. One statement does that
    -- in much less time than the rest of this function, to which it leaves every other case.
    if _overwrite = '{false}' and _objects[1] is null and cardinality(_needs) < 2
        and _seqs = array[_expected[4] + 1] and _head = _expected[1:3] || _seqs
    then
        with added as (
            insert into blobs
            select _keys[1], _sizes[1], _contents[1] from heads
            where namespace = _namespace and array[incarnation, rewrites, first, last] = _expected
                and (holder = _process or held_until <= clock_timestamp() or holder is null)
                and (_needs = '{}' or exists (select from blobs where key = _needs[1]))
                and not exists (select from collection)
            on conflict do nothing
            returning key),
        logged as (insert into records select _head[1], _seqs[1], _records[1] from added)
        update heads set last = _seqs[1] from added where namespace = _namespace;
        if found then
            outcome := 'committed';
            return;
        end if;
    end if;

    select * into _old from heads where namespace = _namespace;
    if _old.holder <> _process and _old.held_until > clock_timestamp() then
        outcome := 'held';
        return;
    end if;
    _uploaded := array_remove(_objects, null);
    delete from uploads where object = any(_uploaded);
    get diagnostics _claimed = row_count;
    if array_remove(array[_old.incarnation, _old.rewrites, _old.first, _old.last], null) <> _expected then
        outcome := 'moved';
        return;
    elsif _claimed < cardinality(_uploaded) then
        outcome := 'expired';
        return;
    end if;

    if _needs <> '{}' then
        culprits := array(
            select need from unnest(_needs) with ordinality needs(need, place)
            where not exists (select from blobs where key = need) order by place);
        if culprits <> '{}' then
            outcome := 'missing';
            return;
        end if;
    end if;

    -- The caller sorts the keys, so that two commits never wait for each other.
    with added as (
        insert into blobs
        select key, size, bytes, object
        from unnest(_keys, _sizes, _contents, _objects, _overwrite) given(key, size, bytes, object, overwrite)
        where not overwrite
        on conflict do nothing
        returning key)
    select array(select key from added), exists (select from collection) into _added, _is_collecting;
    culprits := '{}';
    if cardinality(_added) < cardinality(array_remove(_overwrite, true)) then
        culprits := array(
            select key from unnest(_keys, _overwrite) given(key, overwrite) where not overwrite
            except select unnest(_added));
        if _namespace is not null then
            delete from blobs where key = any(_added);
            outcome := 'taken';
            return;
        end if;
    end if;
    if true = any(_overwrite) then
        insert into blobs
        select key, size, bytes, object
        from unnest(_keys, _sizes, _contents, _objects, _overwrite) given(key, size, bytes, object, overwrite)
        where overwrite
        on conflict (key) do update set (size, bytes, object) = (excluded.size, excluded.bytes, excluded.object)
        where (blobs.bytes, blobs.object) is distinct from (excluded.bytes, excluded.object);
    end if;

    if _old.incarnation is distinct from _head[1] and _old.incarnation is not null then
        delete from records where incarnation = _old.incarnation;
    elsif _head[3] > _old.first then
        delete from records where incarnation = _old.incarnation and seq < _head[3];
    end if;
    if _head <> '{}' then
        with logged as (
            insert into records
            select _head[1], seq, bytes from unnest(_seqs, _records) given(seq, bytes)
            where seq >= _head[3]
            on conflict (incarnation, seq) do update set bytes = excluded.bytes)
        insert into heads values (_namespace, _head[1], _head[2], _head[3], _head[4])
        on conflict (namespace) do update
        set (incarnation, rewrites, first, last) = (_head[1], _head[2], _head[3], _head[4]);
    else
        delete from heads where namespace = _namespace;
    end if;

    if _is_collecting then
        insert into news
        select 0, unnest(_keys || _needs)
        union all select case when _discards then 4 else 3 end, _namespace where _namespace is not null;
    end if;
    outcome := 'committed';
end $$;

create function pin(_lease int8, _time interval, _kinds int2[], _keys bytea[])
returns void language plpgsql as $$
begin
    perform pg_advisory_xact_lock_shared('store'::regclass::oid::int4, 0),
        set_config('synchronous_commit', 'off', true);
    insert into leases values (_lease, clock_timestamp() + _time, _kinds, _keys);
    insert into news select * from unnest(_kinds, _keys) where exists (select from collection);
end $$;

-- True if the namespace is not another process's to hold.
create function hold(_namespace bytea, _process int8, _time interval)
returns bool language plpgsql as $$
begin
    perform set_config('synchronous_commit', 'off', true);
    update heads set (holder, held_until) = (_process, clock_timestamp() + _time)
    where namespace = _namespace
        and (holder is null or holder = _process or held_until <= clock_timestamp());
    return found or not exists (select from heads where namespace = _namespace);
end $$;

-- What a process tells the others, apart from its commits.
create function report(_channel text, _moved text[], _released int8[], _renewed int8[], _time interval)
returns void language plpgsql as $$
begin
    perform set_config('synchronous_commit', 'off', true);
    if _released <> '{}' or _renewed <> '{}' then
        delete from leases where lease = any(_released);
        update leases set expires = clock_timestamp() + _time where lease = any(_renewed);
        update collection set expires = clock_timestamp() + _time where lease = any(_renewed);
        delete from collection where lease = any(_released) or expires < clock_timestamp();
        if found then
            delete from news where not exists (select from collection);
        end if;
    end if;
    perform pg_notify(_channel, moved) from unnest(_moved) moved;
end $$;

-- With `_dead`, it removes those blobs unless there is news of one.
create function collect(
    _lease int8, _time interval, _begins bool, _dead bytea[],
    out outcome text, out news_kinds int2[], out news_keys bytea[]
) language plpgsql as $$
begin
    perform pg_advisory_xact_lock('store'::regclass::oid::int4, 0);
    if _begins then
        delete from collection where expires < clock_timestamp();
        if not exists (select from collection) then
            insert into collection values (_lease, clock_timestamp() + _time);
            delete from leases where expires < clock_timestamp();
            delete from news;
            insert into news select unnest(kinds), unnest(keys) from leases;
        end if;
    end if;
    perform from collection where lease = _lease for update;
    if not found then
        outcome := 'busy';
    elsif _dead is not null
        and not exists (select key from news where kind < 3 intersect select unnest(_dead))
    then
        delete from blobs where key = any(_dead);
        outcome := 'removed';
    else
        with heard as (delete from news returning kind, key)
        select 'news', coalesce(array_agg(kind), '{}'), coalesce(array_agg(key), '{}')
        into outcome, news_kinds, news_keys
        from (select distinct kind, key from heard) each_once;
    end if;
end $$;

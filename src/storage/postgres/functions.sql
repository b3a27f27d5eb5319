-- The functions of format 2. Every change to the tables is one call of one of them.
--
-- The caller sets `search_path` for its transaction. It is not fixed here, or a renamed copy of the
-- schema would write to the original. So a function that names a table must be PL/pgSQL: the planner
-- would read a plain SQL body before the path is set.
--
-- Each function relies on READ COMMITTED: a statement sees all that was committed before it began,
-- and so all that the last holder of a lock did. The advisory lock (store, 0) is the *gate*. Writers
-- share it, and a collector, an upgrade or a move of the objects takes it alone.

-- Says whether the store is sweeping, and stops a process that was running when a later Cairn changed
-- the store. This error code makes the process read the table `store` again.
create function check_store(_features text[], out sweeping bool) language plpgsql as $$
begin
    select is_sweeping into sweeping from store where format = 2 and features <@ _features;
    if not found then
        raise undefined_function using message = 'the store has another format';
    end if;
end $$;

-- While the store is sweeping, a condemned blob counts as removed, and what it rests on may be gone.
-- So whoever is about to store, need or pin a key calls this first.
create function sweep_keys(_keys bytea[]) returns void language plpgsql
set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off
as $$
declare
    -- In order, so that two callers never wait for each other.
    _swept bytea[] := array(select key from condemned where key = any(_keys) order by key for update);
begin
    if _swept <> '{}' then
        delete from condemned where key = any(_swept);
        delete from blobs where key = any(_swept);
    end if;
end $$;

-- A head is {incarnation, rewrites, first, last, checksum}, or {} if there is none.
-- Without a namespace it only stores blobs, and those whose keys are free are kept.
create function commit_step(
    _namespace bytea, _lock int4, _process int8, _expected int8[], _head int8[], _discards bool,
    _seqs int8[], _records bytea[], _needs bytea[],
    _keys bytea[], _sizes int8[], _contents bytea[], _objects text[], _overwrite bool[],
    _features text[],
    out outcome text, out culprits bytea[]
) language plpgsql
-- Plans are made once, so they must suit tables of any size: hence no sequential scans.
set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off
as $$
declare
    _old heads;
    _is_collecting bool;
    _added bytea[];
    _uploaded text[];
    _claimed int8;
begin
    perform pg_advisory_xact_lock_shared('store'::regclass::oid::int4, 0),
        pg_advisory_xact_lock('store'::regclass::oid::int4, _lock);
    if check_store(_features) then
        perform sweep_keys(_keys || _needs);
    end if;

    -- Most commits add one record and one small blob, and meet no obstacle. One statement does that
    -- in much less time than the rest of this function, to which it leaves every other case.
    if _overwrite = '{false}' and _objects[1] is null and cardinality(_needs) < 2
        and _seqs = array[_expected[4] + 1] and _head[1:4] = _expected[1:3] || _seqs
    then
        with added as (
            insert into blobs
            select _keys[1], _sizes[1], _contents[1] from heads
            where namespace = _namespace
                and array[incarnation, rewrites, first, last, checksum] = _expected
                and (holder = _process or held_until <= clock_timestamp() or holder is null)
                and (_needs = '{}' or exists (select from blobs where key = _needs[1]))
                and not exists (select from collection)
            on conflict do nothing
            returning key),
        logged as (insert into records select _head[1], _seqs[1], _records[1] from added)
        update heads set (last, checksum) = (_seqs[1], _head[5]) from added where namespace = _namespace;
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
    if array_remove(array[_old.incarnation, _old.rewrites, _old.first, _old.last, _old.checksum], null)
        <> _expected
    then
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
        insert into heads (namespace, incarnation, rewrites, first, last, checksum)
        values (_namespace, _head[1], _head[2], _head[3], _head[4], _head[5])
        on conflict (namespace) do update
        set (incarnation, rewrites, first, last, checksum)
            = (_head[1], _head[2], _head[3], _head[4], _head[5]);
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

-- This function and the next two are called as in format 1, so a reader needs no upgrade.
create or replace function pin(_lease int8, _time interval, _kinds int2[], _keys bytea[])
returns void language plpgsql as $$
begin
    perform pg_advisory_xact_lock_shared('store'::regclass::oid::int4, 0),
        set_config('synchronous_commit', 'off', true);
    if (select is_sweeping from store) then
        perform sweep_keys(_keys);
    end if;
    insert into leases values (_lease, clock_timestamp() + _time, _kinds, _keys);
    insert into news select * from unnest(_kinds, _keys) where exists (select from collection);
end $$;

-- Makes other processes' commits wait for `_time`. False if another process holds the namespace.
create or replace function hold(_namespace bytea, _process int8, _time interval)
returns bool language plpgsql
set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off
as $$
begin
    perform set_config('synchronous_commit', 'off', true);
    update heads set (holder, held_until) = (_process, clock_timestamp() + _time)
    where namespace = _namespace
        and (holder is null or holder = _process or held_until <= clock_timestamp());
    return found or not exists (select from heads where namespace = _namespace);
end $$;

-- Sends notices of commits, and ends and renews leases.
create or replace function report(_channel text, _moved text[], _released int8[], _renewed int8[], _time interval)
returns void language plpgsql
set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off
as $$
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

-- Opens a collection, or tells it what has happened since it last asked. News is committed with what
-- it tells of, so only the opening needs the gate.
create function gather_news(
    _lease int8, _time interval, _begins bool, _features text[],
    out outcome text, out news_kinds int2[], out news_keys bytea[]
) language plpgsql
set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off
as $$
begin
    if _begins then
        perform pg_advisory_xact_lock('store'::regclass::oid::int4, 0);
    end if;
    perform check_store(_features);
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
    else
        with heard as (delete from news returning kind, key)
        select 'news', coalesce(array_agg(kind), '{}'), coalesce(array_agg(key), '{}')
        into outcome, news_kinds, news_keys
        from (select distinct kind, key from heard) each_once;
    end if;
end $$;

-- A collection removes blobs in three stages, and writers wait only for the second:
--
-- 1. `condemn` lists them, in batches. That has no effect yet.
-- 2. `begin_sweep` makes them all count as removed at once, unless there is news of one.
-- 3. `sweep` deletes their rows, in batches. If it is cut off, the next collection finishes it.

-- Makes `_keys` the condemned keys in their range. False if the collection is no longer open.
create function condemn(_lease int8, _from bytea, _below bytea, _keys bytea[], _features text[])
returns bool language plpgsql
set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off
as $$
begin
    perform pg_advisory_xact_lock_shared('store'::regclass::oid::int4, 0);
    if check_store(_features) or not exists (select from collection where lease = _lease) then
        return false;
    end if;
    delete from condemned where key >= _from and key < _below and key <> all(_keys);
    insert into condemned select unnest(_keys) on conflict do nothing;
    return true;
end $$;

-- Answers 'sweeping', 'news' or 'lost'.
create function begin_sweep(_lease int8, _count int8, _features text[]) returns text language plpgsql
set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off
as $$
declare
    -- A failover may have lost some of the calls that made the list.
    _is_as_sent bool := (select count(*) from condemned) = _count;
begin
    perform pg_advisory_xact_lock('store'::regclass::oid::int4, 0);
    perform from collection where lease = _lease for update;
    if not found then
        return 'lost';
    elsif check_store(_features) then
        return 'sweeping';
    elsif not _is_as_sent then
        return 'lost';
    elsif exists (select from news where kind < 3 and (select true from condemned where key = news.key)) then
        return 'news';
    end if;
    update store set is_sweeping = true;
    return 'sweeping';
end $$;

-- Deletes the next `_most` condemned blobs after `_after`, or only forgets them if no sweep has begun.
-- Answers 'more', 'done' or 'lost'.
create function sweep(
    _lease int8, _after bytea, _most int8, _features text[], out outcome text, out reached bytea
) language plpgsql
set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off
as $$
declare
    _keys bytea[];
begin
    perform pg_advisory_xact_lock_shared('store'::regclass::oid::int4, 0);
    if not exists (select from collection where lease = _lease) then
        outcome := 'lost';
        return;
    end if;
    _keys := array(select key from condemned where key > _after order by key limit _most);
    if check_store(_features) then
        perform sweep_keys(_keys);
    else
        delete from condemned where key = any(_keys);
    end if;
    -- After the last batch it starts from the beginning, in case a failover has brought rows back.
    reached := coalesce(_keys[_most], '');
    if reached <> '' or exists (select from condemned) then
        outcome := 'more';
    else
        update store set is_sweeping = false where is_sweeping;
        outcome := 'done';
    end if;
end $$;

create function remove_blobs(_keys bytea[]) returns void language plpgsql as $$
begin
    perform pg_advisory_xact_lock('store'::regclass::oid::int4, 0);
    delete from blobs where key = any(_keys);
end $$;

-- The tags of the objects that this database owns. The first is the one for its new objects.
--
-- A copy of the database has the same rows, so the row alone proves nothing. The tags hold only
-- while the fingerprint is the same, which a dump, a template, a promotion or another port changes.
-- A copy of the disk keeps even that, and looks like a restart. So after a restart the server must
-- also be reached by a route (the client's name for it, and its own address) that led to it before.
-- In any other case the database takes a new tag, and owns nothing older until it is claimed.
create function own_tags(_servers text) returns text[] language plpgsql as $$
declare
    _route text := _servers || ' ' || coalesce(host(inet_server_addr()), 'socket');
    _started timestamptz := pg_postmaster_start_time();
    _cluster text;
    _timeline text;
    _fingerprint text;
begin
    -- Some hosted services withhold these two.
    begin
        _cluster := (pg_control_system()).system_identifier;
    exception when insufficient_privilege or feature_not_supported then
    end;
    begin
        _timeline := left(pg_walfile_name(pg_current_wal_lsn()), 8);
    exception when insufficient_privilege or feature_not_supported or object_not_in_prerequisite_state then
    end;
    _fingerprint := concat_ws(' ', _cluster, _timeline, current_setting('port'),
        (select oid from pg_database where datname = current_database()), 'store'::regclass::oid);

    update store set (tags, fingerprint, started, routes)
        = (array[right(gen_random_uuid()::text, 12)], _fingerprint, _started, array[_route])
    where fingerprint is distinct from _fingerprint or (started <> _started and _route <> all(routes));
    update store set (started, routes) = (_started, (_route || array_remove(routes, _route))[1:64])
    where started <> _started or _route <> all(routes);
    return (select tags from store);
end $$;

-- The part of an object's name before the hyphen. It is empty in the names of format 1.
create function tag_of(_object text) returns text language sql immutable
as $$ select left(_object, greatest(strpos(_object, '-') - 1, 0)) $$;

-- Says where objects go, and names one for each suffix that is not null. A row in `uploads` keeps
-- each from a sweep until a commit takes its place.
create function begin_uploads(
    _servers text, _suffixes text[], out store_id int8, out url text, out names text[]
) language plpgsql as $$
declare
    _tag text;
begin
    perform pg_advisory_xact_lock_shared('store'::regclass::oid::int4, 0);
    select id, objects into store_id, url from store;
    if url is not null then
        _tag := (own_tags(_servers))[1];
        names := array(
            select _tag || '-' || suffix from unnest(_suffixes) with ordinality given(suffix, place)
            order by place);
        insert into uploads
        select name, now() + interval '1 hour' from unnest(names) name where name is not null
        on conflict do nothing;
    end if;
end $$;

-- Replaces a blob's bytes with the uploaded object that holds them, unless the blob has changed.
create function move_to_object(_key bytea, _bytes bytea, _object text)
returns void language plpgsql as $$
begin
    perform pg_advisory_xact_lock_shared('store'::regclass::oid::int4, 0);
    with claimed as (delete from uploads where object = _object returning object)
    update blobs set (bytes, object) = (null, claimed.object) from claimed
    where key = _key and bytes = _bytes;
end $$;

-- Of the objects that were listed at `_url`, those that nothing here uses: the ones that this
-- database owns, and how many others.
--
-- An object exists only after its row in `uploads`, and that row gives way to a blob's in one
-- transaction. So a listed object that one statement finds in neither is unused for good.
create function unused_objects(
    _servers text, _url text, _listed text[], out owned text[], out others int8
) language plpgsql as $$
declare
    _tags text[] := own_tags(_servers);
begin
    delete from uploads where expires < now();
    select coalesce(array_agg(name) filter (where tag_of(name) = any(_tags)), '{}'),
        count(*) filter (where tag_of(name) <> all(_tags))
    into owned, others
    from unnest(_listed) name
    where not exists (select from blobs where object = name)
        and not exists (select from uploads where object = name)
        and exists (select from store where objects = _url and tags = _tags);
end $$;

-- Makes the database the owner of the objects at `_url` that have these tags.
create function claim_objects(_servers text, _url text, _claimed text[])
returns void language plpgsql as $$
begin
    perform own_tags(_servers);
    update store set tags = tags || array(select unnest(_claimed) except select unnest(tags))
    where objects = _url;
end $$;

-- Gives the store its first object store, and returns the one that it then has.
create function adopt_objects(_url text, out kept text) language plpgsql as $$
begin
    update store set objects = coalesce(objects, _url) returning objects into kept;
end $$;

-- Changes whenever the set of objects in use does.
create function objects_digest() returns text language plpgsql as $$
begin
    return (select concat(count(*), ' ', sum(hashtextextended(object, 0)))
        from blobs where object is not null);
end $$;

-- Switches to `_url`, unless the objects in use are no longer the ones that were copied there.
-- `_creator` is the tag of the database that found the place empty: all there is that one's own.
create function move_objects(_servers text, _url text, _digest text, _creator text)
returns bool language plpgsql as $$
declare
    _tag text;
begin
    perform pg_advisory_xact_lock('store'::regclass::oid::int4, 0);
    if objects_digest() <> _digest then
        return false;
    end if;
    _tag := (own_tags(_servers))[1];
    -- Uploads to the old place must not be committed. Their writers upload them again.
    delete from uploads;
    update store set (objects, tags) = (_url, _tag || array(
        select distinct tag_of(object) from blobs
        where object is not null and tag_of(object) <> _tag and _creator = _tag))
    where objects is distinct from _url;
    return true;
end $$;

#!/usr/bin/env bash
# A private PostgreSQL, PgBouncer and S3 server (SeaweedFS) on loopback, for tests and benchmarks.
set -euo pipefail

# Seconds. It only turns a hang into a failure, so it allows for a loaded machine.
patience=600

usage() {
  cat >&2 <<END
usage: $0 COMMAND [DIR]
  start                  installs what is missing, and starts what is not running
  env                    prints the variables that the tests read: eval "\$($0 env)"
  kill-postgres, kill-s3 send SIGKILL; start brings the service back, with its data and port
  stop                   ends them all, and deletes their data
DIR names one set of services, and is target/services by default.
END
  exit 2
}

fail() {
  echo "$*" >&2
  exit 1
}

(($# == 1 || $# == 2)) || usage
dir=$(realpath -m "${2:-${CARGO_TARGET_DIR:-$(dirname "$0")/../target}/services}")
# PostgreSQL refuses root, and its own user may not reach DIR, so this is a link into /var/tmp.
link=$dir/data
data=$(readlink "$link" || true)
seaweedfs=${XDG_CACHE_HOME:-$HOME/.cache}/cairn-seaweedfs
pgbouncer=/usr/sbin/pgbouncer
bucket=cairn

postgres_bin() {
  printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1
}

install_missing() {
  if [[ ! -x $(postgres_bin)/initdb || ! -x $pgbouncer ]]; then
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -qq -y postgresql pgbouncer
  fi
  if [[ ! -x $seaweedfs/bin/weed ]]; then
    command -v micromamba >/dev/null || fail "SeaweedFS is installed with micromamba. Get it from" \
      "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
    micromamba create -y -q -p "$seaweedfs" --override-channels -c conda-forge seaweedfs
  fi
}

as_postgres() {
  local command=(env "PATH=$(postgres_bin):$PATH" "$@")
  ((EUID != 0)) || command=(setpriv --reuid postgres --regid postgres --clear-groups "${command[@]}")
  (cd / && "${command[@]}")
}

# They are below the range of outgoing connections, which could take a killed service's port.
free_ports() {
  python3 - "$1" <<'END'
import random, socket, sys
ports = []
while len(ports) < int(sys.argv[1]):
    port = random.randrange(20000, 32000)
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            continue
    if port not in ports:
        ports.append(port)
print(*ports)
END
}

create_postgres() {
  local home=$data/postgres key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365)
  mkdir -m 700 "$home"
  openssl req -x509 "${key[@]}" -subj "/CN=Cairn test CA" \
    -keyout "$home/ca.key" -out "$data/ca.pem" 2>>"$data/setup.log"
  openssl req -x509 "${key[@]}" -subj /CN=localhost -CA "$data/ca.pem" -CAkey "$home/ca.key" \
    -addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE \
    -keyout "$home/server.key" -out "$home/server.pem" 2>>"$data/setup.log"
  rm "$home/ca.key"
  echo "$password" >"$home/password"
  ((EUID != 0)) || chown -R postgres: "$home"
  as_postgres initdb -D "$home/data" -U cairn --pwfile "$home/password" -A scram-sha-256 \
    -E UTF8 --locale C.UTF-8 --no-sync >>"$data/setup.log"
  cat >>"$home/data/postgresql.conf" <<END
listen_addresses = '127.0.0.1'
port = ${ports[0]}
unix_socket_directories = ''
max_connections = 300
fsync = on
ssl = on
ssl_cert_file = '$home/server.pem'
ssl_key_file = '$home/server.key'
END
}

# In transaction mode, with so few sessions that clients must share them.
create_pgbouncer() {
  local home=$data/pgbouncer
  mkdir -m 700 "$home"
  echo "\"cairn\" \"$password\"" >"$home/users"
  cat >"$home/pgbouncer.ini" <<END
[databases]
postgres = host=127.0.0.1 port=${ports[0]} pool_size=3
one_session = host=127.0.0.1 port=${ports[0]} dbname=postgres pool_size=1
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${ports[9]}
unix_socket_dir =
pool_mode = transaction
max_client_conn = 500
auth_type = scram-sha-256
auth_file = $home/users
ignore_startup_parameters = options
server_login_retry = 1
pidfile = $home/pid
logfile = $home/log
END
  ((EUID != 0)) || chown -R postgres: "$home"
}

create() {
  data=$(mktemp -d /var/tmp/cairn-services.XXXXXX)
  chmod 711 "$data"
  mkdir -p "$dir"
  ln -sfn "$data" "$link"
  read -ra ports <<<"$(free_ports 10)"
  password=$(openssl rand -hex 16) key_id=$(openssl rand -hex 10) secret=$(openssl rand -hex 20)
  create_postgres
  create_pgbouncer
  mkdir "$data/s3"
  cat >"$data/s3/identities.json" <<END
{"identities": [{"name": "cairn", "actions": ["Admin", "Read", "Write", "List", "Tagging"],
  "credentials": [{"accessKey": "$key_id", "secretKey": "$secret"}]}]}
END
  printf 'ports=(%s) password=%s key_id=%s secret=%s\n' \
    "${ports[*]}" "$password" "$key_id" "$secret" >"$data/settings"
}

load() {
  [[ -n $data && -f $data/settings ]] || fail "No services are in $dir. Run: $0 start"
  # shellcheck source=/dev/null
  source "$data/settings"
}

is_alive() {
  [[ $(ps -o stat= -p "$1") == [^Z]* ]]
}

# Prints the service's process id, if it runs. An id on file may be another process's by now.
pid_of() {
  local file=$data/$1/pid pid
  [[ $1 != postgres ]] || file=$data/postgres/data/postmaster.pid
  pid=$(head -n 1 "$file" 2>/dev/null) && [[ $(ps -ww -o args= -p "$pid") == *"$data/$1"* ]] &&
    echo "$pid"
}

kill_service() {
  local pid children
  pid=$(pid_of "$1") || return 0
  kill -STOP "$pid"
  mapfile -t children < <(pgrep -P "$pid")
  kill -KILL "$pid" "${children[@]}" 2>/dev/null || true
  for pid in "$pid" "${children[@]}"; do
    while is_alive "$pid"; do sleep 0.05; done
  done
}

start_postgres() {
  local home=$data/postgres
  pid_of postgres >/dev/null && return
  # A killed server that nobody has reaped would seem to hold this lock.
  rm -f "$home/data/postmaster.pid"
  as_postgres pg_ctl start -s -w -t "$patience" -D "$home/data" -l "$home/log" ||
    fail "$(tail "$home/log")"
}

start_pgbouncer() {
  local home=$data/pgbouncer deadline=$((SECONDS + patience))
  [[ -d $home ]] && ! pid_of pgbouncer >/dev/null || return 0
  rm -f "$home/pid"
  as_postgres "$pgbouncer" -q -d "$home/pgbouncer.ini" </dev/null >>"$data/setup.log" 2>&1
  until as_postgres pg_isready -q -h 127.0.0.1 -p "${ports[9]}" -U cairn -d postgres; do
    ((SECONDS < deadline)) || fail "PgBouncer did not start: $(tail "$home/log")"
    sleep 0.05
  done
}

s3() {
  curl -fsS --noproxy '*' -m 5 -o /dev/null --aws-sigv4 aws:amz:us-east-1:s3 -u "$key_id:$secret" \
    -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' -X "$1" "http://127.0.0.1:${ports[1]}/$2" "${@:3}"
}

wait_for_s3() {
  local deadline=$((SECONDS + patience))
  until s3 "$@" 2>>"$data/setup.log"; do
    is_alive "$(<pid)" && ((SECONDS < deadline)) || fail "SeaweedFS did not start: $(tail log)"
    sleep 0.2
  done
}

configure_s3() {
  wait_for_s3 PUT "$bucket"
  echo "fs.configure -locationPrefix=/buckets/ -fsync -apply" |
    "$seaweedfs/bin/weed" shell -master "127.0.0.1:${ports[3]}.${ports[4]}" \
      -filer "127.0.0.1:${ports[7]}.${ports[8]}" >configured 2>>log
  grep -Eq '"fsync": +true' configured || fail "SeaweedFS did not turn fsync on: $(tail log)"
}

start_s3() {
  local home=$data/s3
  pid_of s3 >/dev/null && return
  cd "$home"
  setsid "$seaweedfs/bin/weed" -logtostderr server -dir "$home" -ip 127.0.0.1 -ip.bind 127.0.0.1 \
    -master.telemetry=false -master.electionTimeout 1s -master.volumeSizeLimitMB 1024 \
    -volume.max 64 -volume.minFreeSpace 100MiB \
    -s3 -s3.config "$home/identities.json" -s3.port.iceberg 0 \
    -s3.localSocket "$home/s3.sock" -filer.localSocket "$home/filer.sock" \
    -s3.port "${ports[1]}" -s3.port.grpc "${ports[2]}" \
    -master.port "${ports[3]}" -master.port.grpc "${ports[4]}" \
    -volume.port "${ports[5]}" -volume.port.grpc "${ports[6]}" \
    -filer.port "${ports[7]}" -filer.port.grpc "${ports[8]}" </dev/null >>log 2>&1 &
  echo $! >pid
  [[ -e configured ]] || configure_s3
  # For its first 15 seconds it may take one upload, and then holds the others.
  head -c 100000 /dev/urandom >probe
  for _ in 1 2 3; do wait_for_s3 PUT "$bucket/probe" -T probe; done
  wait_for_s3 DELETE "$bucket/probe"
}

case $1 in
start)
  install_missing
  umask 077
  [[ -n $data && -f $data/settings ]] || create
  load
  start_postgres
  start_pgbouncer
  start_s3
  ;;
env)
  load
  printf 'export %s=%q\n' \
    CAIRN_TEST_POSTGRES "postgres://cairn:$password@localhost:${ports[0]}/postgres" \
    CAIRN_TEST_PGBOUNCER "127.0.0.1:${ports[9]:-}" \
    CAIRN_TEST_OBJECTS "s3://$bucket" \
    CAIRN_TEST_CA "$data/ca.pem" \
    AWS_ACCESS_KEY_ID "$key_id" \
    AWS_SECRET_ACCESS_KEY "$secret" \
    AWS_REGION us-east-1 \
    AWS_ENDPOINT "http://127.0.0.1:${ports[1]}" \
    AWS_ALLOW_HTTP true
  ;;
kill-postgres | kill-s3)
  load
  kill_service "${1#kill-}"
  ;;
stop)
  [[ $data == /var/tmp/cairn-services.* ]] || exit 0
  kill_service s3
  kill_service pgbouncer
  # Unlike SIGKILL, this frees its shared memory.
  ! pid_of postgres >/dev/null || as_postgres pg_ctl stop -s -m immediate -D "$data/postgres/data"
  rm -rf "$data" "$link"
  ;;
*) usage ;;
esac

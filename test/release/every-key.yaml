# Every key of the file that needs no other file, in the forms that 0.1.0 accepted.
name: shop
supervisor: {max_restarts: 3, max_seconds: 0.5, on_limit: backoff, restart_scope: dependents,
             backoff: {initial: 1s, max: 1m30s, reset_after: 10s}}
logs: {max_size: 10MiB, keep: 3}
on_failure: [notify, "${PORT:-80}"]
defaults: {env: {TZ: UTC}, shutdown: infinity, limits: {open_files: 64, processes: unlimited, address_space: 1GB, core: 0}}
services:
  init: {command: initdb, ready: exit, creates: ./data, allow_failure: yes, stop_command: [rm, x], success_codes: [0, 2]}
  db: {command: [postgres], depends_on: init, ready: notify, stop_signal: INT, user: pg, dir: /srv, ports: 5432}
  api: {command: api $COPPICE_HOST_DB, after: [db], ready: {http: "http://[::1]:80/a?b", interval: 1s}, ready_timeout: 5s,
        health: {tcp: "localhost:1", failures: 2, timeout: 1s}, watch: [src], tty: true, cooldown: 1s, description: hi}
  work: {command: w, replicas: 3, env: ["N=${COPPICE_REPLICA}"], ports: ["80${N}"], ready: {log: "^(a|[[:digit:]]+){1,3}$"}}
  pool: {command: p, template: true, dotenv: false, ready: {file: "${COPPICE_INSTANCE}.pid"}, autostart: false}
  tick: {command: t, every: 1h, first_after: 0, restart: temporary, shares_state_with: [tock]}
  tock: {command: t, ready: {exec: [true]}, max_restarts: 0, max_seconds: 1}
groups:
  inner: {children: [init, db], strategy: rest_for_one, start: parallel, on_limit: escalate}
  outer: {children: inner, restart: intrinsic, depends_on: tock}

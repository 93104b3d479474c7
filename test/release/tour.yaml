# A stack that can be brought to show every state, and every key of a status row and an event.
name: tour
supervisor:
  max_restarts: 9
  max_seconds: 3600
  backoff: {initial: 1h, max: 1h, reset_after: 1h}
services:
  seed: {command: "true", ready: exit}
  db: {command: [sleep, infinity], depends_on: seed, ports: [18080], description: The database}
  cache: {command: [sleep, infinity]}
  api: {command: [sleep, infinity], depends_on: [db, cache]}
  worker:
    command: echo $COPPICE_SERVICE $COPPICE_INSTANCE $COPPICE_REPLICA $COPPICE_HOST_DB; exec sleep infinity
    depends_on: db
    replicas: 2
  left: {command: [sleep, infinity], shares_state_with: right, after: cache}
  right: {command: [sleep, infinity]}
  session: {command: [sleep], template: true}
  tick: {command: "false", every: 1h}
  once: {command: [sleep, infinity], restart: temporary}
  fragile: {command: [sleep, infinity], max_restarts: 0}
  watcher: {command: [sleep, infinity], watch: watched}
  member: {command: [sleep, infinity]}
  leader: {command: "until [ -e finish ]; do sleep 0.05; done", restart: intrinsic}
  doomed: {command: [sleep, infinity]}
  slow:
    command: trap '' TERM; echo deaf; exec sleep infinity
    ready: {file: slow.ready, interval: 20ms}
    shutdown: 1h
    autostart: false
  patient: {command: [sleep, infinity], depends_on: slow, autostart: false}
  broken: {command: exit 7, ready: notify, restart: temporary, autostart: false}
  sick:
    command: [sleep, infinity]
    health: {exec: "test ! -e sicken", interval: 50ms, failures: 1, timeout: 1m}
    restart: temporary
    autostart: false
groups:
  pool: {children: member, strategy: rest_for_one}
  team: {children: leader, restart: temporary}
  brittle: {children: doomed, max_restarts: 0, restart: temporary}

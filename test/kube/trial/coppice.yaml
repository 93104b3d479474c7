# What test/kube/cluster/test_cluster.py runs: six domains. `server` is built from server.c.
name: trial
supervisor: {on_limit: escalate, max_seconds: 60}

x-server: &server
  command: [server]
  listen: {main: "0.0.0.0:auto"}
  ready: {log: serving}
# Its stop is noted as it begins and ends. Two take longer than the 30 s that Kubernetes gives by default.
x-slow: &slow
  command: >-
    trap 'echo $COPPICE_SERVICE stopping >>data/stops; sleep 16; echo $COPPICE_SERVICE stopped >>data/stops; exit' TERM;
    echo serving; while :; do sleep 1000 & wait; done
  ready: {log: serving}
  shutdown: 40s

defaults:
  env: {VERSION: "1"}

services:
  back: {<<: *server, limits: {memory: 64MiB, cpu: 1}}
  migrate: {command: ["true"], ready: exit, autostart: false}
  front:
    <<: *server
    depends_on: {back: {restart: false}, migrate: {restart: false}}
    env: {PEER_HOST: "${COPPICE_HOST_BACK}", PEER_PORT: "${COPPICE_PORT_BACK_MAIN}"}
    replicas: 2
    update: {order: start_first, monitor: 2s}

  pool: {<<: *server, replicas: 2, cooldown: 1h}

  fragile: *server

  init: {command: echo $HOSTNAME >>data/made-by, ready: exit, creates: data/made-by}
  db: {<<: *slow, depends_on: init}
  writer: {<<: *slow, depends_on: db}

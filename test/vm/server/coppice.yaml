name: shop
supervisor: {backoff: {initial: 1h, max: 1h}}
# The unit's own timeout follows from this, and an emulated guest can be very slow.
defaults: {shutdown: 3m}
on_failure: echo "$COPPICE_SERVICE" >> alerts
on_event: [{events: [boot_failed], command: cat >> boots}]

services:
  db:
    command: memcached -d -l 127.0.0.1 -p 11211 -t 1 -P "$PWD/db.pid"
    pid_file: db.pid
    ready: {tcp: 11211}
    nice: 5
  side:
    command: [./missing]
  leak:
    # Each USR1 makes a child take 20 MiB, and keep it.
    command: |
      trap 'dd if=/dev/zero bs=20M count=1 | (head -c 1 >/dev/null; echo taken; exec sleep infinity) &' USR1
      sleep infinity &
      echo waiting
      while :; do wait; done
    ready: {log: waiting}
    max_restarts: 100
    limits: {memory: 32MiB}
  spin:
    command: while :; do :; done
    autostart: false
    limits: {cpu: 0.2}
  storm:
    command: |
      for count in $(seq 15); do (sleep infinity &) || break; done
      echo "ended at $count"
      exec sleep infinity
    ready: {log: ended}
    limits: {tasks: 10}
  web:
    command: while test -e closed; do sleep 0.2; done; echo open; exec sleep infinity
    ready: {log: open}
    update: {order: start_first}
    limits: {memory: 48MiB}
  frozen:
    command: [/usr/bin/python3, -BS, heartbeat.py]
    autostart: false
    ready: notify
    health: {watchdog: 2s}
    shutdown: 1s
    max_restarts: 100

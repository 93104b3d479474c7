# Written by record.py from coppice 0.1.0.
status --json:
  exit: 0
  out:
    pid: <int>
    version: <str>
    uptime_ms: <int>
    name: tour
    file: /recorded/stack/coppice.yaml
    state_dir: /recorded/home/state
    phase: running
    containment: subreaper
    services:
    - {name: seed, service: seed, state: done, pid: <NoneType>, restarts: 0, last_exit: <str>}
    - name: db
      service: db
      state: running
      pid: <int>
      restarts: 0
      uptime_ms: <int>
      description: The database
      ports: [18080]
    - {name: cache, service: cache, state: running, pid: <int>, restarts: 0, uptime_ms: <int>}
    - {name: api, service: api, state: running, pid: <int>, restarts: 0, uptime_ms: <int>}
    - {name: worker@1, service: worker, state: running, pid: <int>, restarts: 0, uptime_ms: <int>}
    - {name: worker@2, service: worker, state: running, pid: <int>, restarts: 0, uptime_ms: <int>}
    - {name: left, service: left, state: running, pid: <int>, restarts: 0, uptime_ms: <int>}
    - {name: right, service: right, state: running, pid: <int>, restarts: 0, uptime_ms: <int>}
    - {name: tick, service: tick, state: running, pid: <NoneType>, restarts: 0, last_exit: <str>, failed_runs: 1, next_run_in_ms: <int>}
    - {name: once, service: once, state: running, pid: <int>, restarts: 0, uptime_ms: <int>}
    - {name: fragile, service: fragile, state: running, pid: <int>, restarts: 0, uptime_ms: <int>}
    - {name: watcher, service: watcher, state: running, pid: <int>, restarts: 0, uptime_ms: <int>}
    - {name: member, service: member, state: running, pid: <int>, restarts: 0, uptime_ms: <int>}
    - {name: leader, service: leader, state: running, pid: <int>, restarts: 0, uptime_ms: <int>}
    - {name: doomed, service: doomed, state: running, pid: <int>, restarts: 0, uptime_ms: <int>}
    - {name: slow, service: slow, state: stopped, pid: <NoneType>, restarts: 0}
    - {name: patient, service: patient, state: stopped, pid: <NoneType>, restarts: 0}
    - {name: broken, service: broken, state: stopped, pid: <NoneType>, restarts: 0}
    - {name: sick, service: sick, state: stopped, pid: <NoneType>, restarts: 0}
    tree:
      name: root
      strategy: one_for_one
      max_restarts: 9
      max_seconds: 3600
      state: running
      children:
      - name: domain:seed
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        state: running
        children:
        - {name: seed, restart: transient}
        - {name: db, restart: permanent}
        - name: branches:db
          strategy: one_for_one
          max_restarts: 9
          max_seconds: 3600
          state: running
          children:
          - name: chain:cache
            strategy: rest_for_one
            max_restarts: 9
            max_seconds: 3600
            state: running
            children:
            - {name: cache, restart: permanent}
            - {name: api, restart: permanent}
          - name: worker
            strategy: one_for_one
            max_restarts: 9
            max_seconds: 3600
            state: running
            children:
            - {name: worker@1, restart: permanent}
            - {name: worker@2, restart: permanent}
      - name: domain:shared:left
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        state: running
        children:
        - name: shared:left
          strategy: one_for_all
          max_restarts: 9
          max_seconds: 3600
          state: running
          children:
          - {name: left, restart: permanent}
          - {name: right, restart: permanent}
      - name: domain:session
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        state: running
        children:
        - name: session
          strategy: simple_one_for_one
          max_restarts: 9
          max_seconds: 3600
          state: running
          children: []
      - name: domain:tick
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        state: running
        children:
        - {name: tick, restart: permanent}
      - name: domain:once
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        state: running
        children:
        - {name: once, restart: temporary}
      - name: domain:fragile
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        state: running
        children:
        - {name: fragile, restart: permanent}
      - name: domain:watcher
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        state: running
        children:
        - {name: watcher, restart: permanent}
      - name: domain:pool
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        state: running
        children:
        - name: pool
          strategy: rest_for_one
          max_restarts: 3
          max_seconds: 5
          state: running
          children:
          - {name: member, restart: permanent}
      - name: domain:team
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        state: running
        children:
        - name: team
          strategy: one_for_one
          max_restarts: 3
          max_seconds: 5
          state: running
          children:
          - {name: leader, restart: intrinsic}
      - name: domain:brittle
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        state: running
        children:
        - name: brittle
          strategy: one_for_one
          max_restarts: 0
          max_seconds: 5
          state: running
          children:
          - {name: doomed, restart: permanent}
      - name: domain:slow
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        state: running
        children:
        - {name: slow, restart: permanent}
        - {name: patient, restart: permanent}
      - name: domain:broken
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        state: running
        children:
        - {name: broken, restart: temporary}
      - name: domain:sick
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        state: running
        children:
        - {name: sick, restart: temporary}
ls --json:
  exit: 0
  out:
    stacks:
    - {pid: <int>, version: <str>, uptime_ms: <int>, name: tour, file: /recorded/stack/coppice.yaml, state_dir: /recorded/home/state, phase: running, containment: subreaper, services: 19, running: 14}
wait --json:
  exit: 0
  out: {}
wait db --timeout 1m --json:
  exit: 0
  out: {}
child which pool --json:
  exit: 0
  out:
    children:
    - {name: member, type: worker, state: running, pid: <int>}
child count root --json:
  exit: 0
  out: {specs: 13, active: 13, supervisors: 13, workers: 0}
logs --json -n 1 worker@2:
  exit: 0
  out:
  - {time: <time>, name: worker@2, text: worker worker@2 2 127.0.0.1}
logs --raw worker@1: {exit: 0, out: 'worker worker@1 1 127.0.0.1

    '}
stop cache --json:
  exit: 0
  out: {}
start cache --json:
  exit: 0
  out: {}
restart db --json:
  exit: 0
  out: {}
scale worker 3 --json:
  exit: 0
  out: {}
signal db CONT --json:
  exit: 0
  out:
    signalled: [db]
child start session -- infinity: {exit: 0, out: 'session@1

    '}
child start pool extra --restart temporary --json -- sleep infinity:
  exit: 0
  out: {name: extra}
child terminate member --json:
  exit: 0
  out: {}
child restart member --json:
  exit: 0
  out: {}
child terminate member --json, again:
  exit: 0
  out: {}
child delete member --json:
  exit: 0
  out: {}
stop nobody: {exit: 1}
child delete db: {exit: 1}
scale db many: {exit: 2}
start broken: {exit: 1}
up -d: {exit: 1}
start sick --json:
  exit: 0
  out: {}
stop cache --json, again:
  exit: 0
  out: {}
start patient --no-wait --json:
  exit: 0
  out: {}
wait patient --timeout 10ms: {exit: 1}
status --json, again:
  exit: 0
  out:
  - {name: seed, service: seed, state: done, pid: <NoneType>, restarts: 0, last_exit: <str>}
  - name: db
    service: db
    state: running
    pid: <int>
    restarts: 1
    uptime_ms: <int>
    description: The database
    ports: [18080]
  - {name: cache, service: cache, state: stopped, pid: <NoneType>, restarts: 1, held: true}
  - {name: api, service: api, state: stopped, pid: <NoneType>, restarts: 3, held: true}
  - {name: worker@1, service: worker, state: running, pid: <int>, restarts: 1, uptime_ms: <int>}
  - {name: worker@2, service: worker, state: running, pid: <int>, restarts: 1, uptime_ms: <int>}
  - {name: worker@3, service: worker, state: running, pid: <int>, restarts: 0, uptime_ms: <int>}
  - {name: left, service: left, state: running, pid: <int>, restarts: 0, uptime_ms: <int>}
  - {name: right, service: right, state: running, pid: <int>, restarts: 0, uptime_ms: <int>}
  - {name: session@1, service: session, state: running, pid: <int>, restarts: 0, uptime_ms: <int>}
  - {name: tick, service: tick, state: running, pid: <NoneType>, restarts: 0, last_exit: <str>, failed_runs: 1, next_run_in_ms: <int>}
  - {name: once, service: once, state: failed, pid: <NoneType>, restarts: 0, last_exit: <str>}
  - {name: fragile, service: fragile, state: backoff, pid: <NoneType>, restarts: 0, last_exit: <str>, retry_in_ms: <int>}
  - {name: watcher, service: watcher, state: running, pid: <int>, restarts: 1, uptime_ms: <int>}
  - {name: member, service: member, state: stopped, pid: <NoneType>, restarts: 1}
  - {name: extra, service: extra, state: running, pid: <int>, restarts: 0, uptime_ms: <int>}
  - {name: leader, service: leader, state: done, pid: <NoneType>, restarts: 0, last_exit: <str>}
  - {name: doomed, service: doomed, state: failed, pid: <NoneType>, restarts: 0, last_exit: <str>}
  - {name: slow, service: slow, state: starting, pid: <int>, restarts: 0, uptime_ms: <int>}
  - {name: patient, service: patient, state: waiting, pid: <NoneType>, restarts: 0, waiting_for: slow}
  - {name: broken, service: broken, state: failed, pid: <NoneType>, restarts: 0, last_exit: <str>}
  - {name: sick, service: sick, state: failed, pid: <NoneType>, restarts: 0, last_exit: <str>}
stop slow --no-wait --json:
  exit: 0
  out: {}
a row that is stopping: {name: slow, service: slow, state: stopping, pid: <int>, restarts: 0, uptime_ms: <int>, held: true}
down --json:
  exit: 0
  out: {}
events --json:
  exit: 0
  out:
    including:
    - {time: <time>, event: backoff, name: <str>, message: <str>, supervisor: 'domain:fragile', delay_ms: 3600000}
    - {time: <time>, event: booted, message: <str>}
    - {time: <time>, event: changed, name: <str>, message: <str>}
    - {time: <time>, event: ended, name: <str>, message: <str>, child: leader}
    - {time: <time>, event: exited, name: <str>, message: <str>, reason: crash, code: 7}
    - {time: <time>, event: exited, name: <str>, message: <str>, reason: crash, signal: KILL}
    - {time: <time>, event: exited, name: <str>, message: <str>, reason: normal, code: 0}
    - {time: <time>, event: exited, name: <str>, message: <str>, reason: shutdown, signal: TERM}
    - {time: <time>, event: gave_up, name: <str>, message: <str>, child: doomed}
    - {time: <time>, event: ready, name: <str>, message: <str>}
    - {time: <time>, event: restarting, name: <str>, message: <str>, supervisor: 'chain:cache'}
    - {time: <time>, event: run_failed, name: <str>, message: <str>, reason: crash, code: 1}
    - {time: <time>, event: shutdown, message: <str>}
    - {time: <time>, event: start_failed, name: <str>, message: <str>}
    - {time: <time>, event: started, name: <str>, message: <str>, pid: <int>}
    - {time: <time>, event: stopped, name: <str>, message: <str>}
    - {time: <time>, event: stopping, name: <str>, message: <str>}
    - {time: <time>, event: unhealthy, name: <str>, message: <str>}

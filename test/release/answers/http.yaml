# Written by record.py from coppice 0.1.0.
GET /api/status:
  status: 200
  type: application/json
  body:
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
GET /api/graph:
  status: 200
  type: application/json
  body:
    edges:
    - {from: db, to: seed, kind: depends_on}
    - {from: api, to: db, kind: depends_on}
    - {from: api, to: cache, kind: depends_on}
    - {from: worker, to: db, kind: depends_on}
    - {from: left, to: cache, kind: after}
    - {from: left, to: right, kind: shares_state_with}
    - {from: patient, to: slow, kind: depends_on}
GET /api/services/db:
  status: 200
  type: application/json
  body:
    name: db
    service: db
    state: running
    pid: <int>
    restarts: 0
    uptime_ms: <int>
    description: The database
    ports: [18080]
    cpu_seconds: <float>
    memory_bytes: <int>
    processes: <int>
GET /api/services/db/impact:
  status: 200
  type: application/json
  body:
    restarts: [db, api, worker@1, worker@2, cache]
    collateral: [cache]
GET /api/services/cache/impact?action=stop:
  status: 200
  type: application/json
  body:
    restarts: [cache, api]
    collateral: []
GET /api/services/worker@2/logs?limit=1:
  status: 200
  type: application/json
  body:
    lines:
    - {time: <time>, name: worker@2, text: worker worker@2 2 127.0.0.1}
GET /api/history?limit=500:
  status: 200
  type: application/json
  body:
    including:
    - {time: <time>, event: booted, message: <str>}
    - {time: <time>, event: exited, name: <str>, message: <str>, reason: normal, code: 0}
    - {time: <time>, event: ready, name: <str>, message: <str>}
    - {time: <time>, event: run_failed, name: <str>, message: <str>, reason: crash, code: 1}
    - {time: <time>, event: started, name: <str>, message: <str>, pid: <int>}
GET /metrics:
  status: 200
  type: text/plain; version=0.0.4; charset=utf-8
  body:
    including: ['# TYPE coppice_info gauge', '# TYPE coppice_service_cpu_seconds_total counter', '# TYPE coppice_service_failed_runs gauge', '# TYPE coppice_service_memory_bytes gauge', '# TYPE coppice_service_processes
        gauge', '# TYPE coppice_service_restarts_total counter', '# TYPE coppice_service_state gauge', '# TYPE coppice_service_up gauge', '# TYPE coppice_service_uptime_seconds gauge', '# TYPE coppice_up
        gauge', '# TYPE coppice_uptime_seconds gauge', 'coppice_info{stack="tour",version=""} 1', 'coppice_service_cpu_seconds_total{service="api"}', 'coppice_service_failed_runs{service="tick"} 1', 'coppice_service_memory_bytes{service="api"}',
      'coppice_service_processes{service="api"}', 'coppice_service_restarts_total{service="api"} 0', 'coppice_service_restarts_total{service="tick"} 0', 'coppice_service_state{service="api",state="backoff"}
        0', 'coppice_service_state{service="api",state="done"} 0', 'coppice_service_state{service="api",state="failed"} 0', 'coppice_service_state{service="api",state="running"} 1', 'coppice_service_state{service="api",state="starting"}
        0', 'coppice_service_state{service="api",state="stopped"} 0', 'coppice_service_state{service="api",state="stopping"} 0', 'coppice_service_state{service="api",state="waiting"} 0', 'coppice_service_state{service="tick",state="backoff"}
        0', 'coppice_service_state{service="tick",state="done"} 0', 'coppice_service_state{service="tick",state="failed"} 0', 'coppice_service_state{service="tick",state="running"} 1', 'coppice_service_state{service="tick",state="starting"}
        0', 'coppice_service_state{service="tick",state="stopped"} 0', 'coppice_service_state{service="tick",state="stopping"} 0', 'coppice_service_state{service="tick",state="waiting"} 0', 'coppice_service_uptime_seconds{service="api"}',
      'coppice_service_up{service="api"} 1', 'coppice_service_up{service="tick"} 1', coppice_up 1, coppice_uptime_seconds]
GET / Authorization: {status: 200, type: text/html; charset=utf-8}
HEAD /api/status Host: {status: 200, type: application/json}
a followed line: {time: <time>, name: worker@1, text: worker worker@1 1 127.0.0.1}
POST /api/services/api/stop:
  status: 200
  type: application/json
  body: {}
a streamed event: {time: <time>, event: stopping, name: api, message: <str>}
POST /api/services/api/start:
  status: 200
  type: application/json
  body: {}
POST /api/services/api/restart:
  status: 200
  type: application/json
  body: {}
POST /api/services/api/restart?wait=false:
  status: 202
  type: application/json
  body: {}
POST /api/services/broken/start:
  status: 500
  type: application/json
  body:
    error: {code: failed, message: <str>}
POST /api/services/nobody/stop:
  status: 404
  type: application/json
  body:
    error: {code: not_found, message: <str>}
GET /api/history?limit=many:
  status: 400
  type: application/json
  body:
    error: {code: bad_request, message: <str>}
GET /api/nonsense:
  status: 404
  type: application/json
  body:
    error: {code: not_found, message: <str>}
GET /api/services/api/stop:
  status: 405
  type: application/json
  body:
    error: {code: bad_method, message: <str>}
GET /api/status Authorization:
  status: 401
  type: application/json
  body:
    error: {code: unauthorized, message: <str>}
GET /api/status Origin:
  status: 403
  type: application/json
  body:
    error: {code: forbidden, message: <str>}
GET /api/status, again:
  status: 503
  type: application/json
  body:
    error: {code: no_stack, message: <str>}
GET /metrics, again:
  status: 200
  type: text/plain; version=0.0.4; charset=utf-8
  body:
    including: ['# TYPE coppice_up gauge', coppice_up 0]

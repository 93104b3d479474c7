# Written by record.py from coppice 0.1.0.
'socket: graph {"id": [7]}':
  v: 1
  id: [7]
  ok: true
  result:
    edges:
    - {from: db, to: seed, kind: depends_on}
    - {from: api, to: db, kind: depends_on}
    - {from: api, to: cache, kind: depends_on}
    - {from: worker, to: db, kind: depends_on}
    - {from: left, to: cache, kind: after}
    - {from: left, to: right, kind: shares_state_with}
    - {from: patient, to: slow, kind: depends_on}
'socket: impact {"name": "db"}':
  v: 1
  ok: true
  result:
    restarts: [db, api, worker@1, worker@2, cache]
    collateral: [cache]
'socket: impact {"name": "cache", "action": "crash"}':
  v: 1
  ok: true
  result:
    restarts: [cache, api]
    collateral: []
'socket: impact {"name": "cache", "action": "restart"}':
  v: 1
  ok: true
  result:
    restarts: [cache, api]
    collateral: []
'socket: impact {"name": "cache", "action": "stop"}':
  v: 1
  ok: true
  result:
    restarts: [cache, api]
    collateral: []
subscribe:
  v: 1
  ok: true
  result: {}
'socket: stop {"names": ["api"]}':
  v: 1
  ok: true
  result: {}
an event for a subscriber:
  v: 1
  event: {time: <time>, event: stopping, name: api, message: <str>}
'socket: start {"names": ["api"]}':
  v: 1
  ok: true
  result: {}
'socket: restart {"names": ["api"]}':
  v: 1
  ok: true
  result: {}
'socket: wait {"names": ["api"]}':
  v: 1
  ok: true
  result: {}
'socket: scale {"name": "worker", "count": 1}':
  v: 1
  ok: true
  result: {}
'socket: signal {"name": "worker", "signal": "CONT"}':
  v: 1
  ok: true
  result:
    signalled: [worker@1]
'socket: child_start {"supervisor": "session", "args": ["infinity"]}':
  v: 1
  ok: true
  result: {name: session@1}
'socket: child_start {"supervisor": "pool", "name": "extra", "args": ["sleep", "infinity"], "restart": "transient"}':
  v: 1
  ok: true
  result: {name: extra}
'socket: child_delete {"name": "extra"}':
  v: 1
  ok: false
  error: {code: refused, message: <str>}
'socket: child_terminate {"name": "extra"}':
  v: 1
  ok: true
  result: {}
'socket: child_restart {"name": "extra"}':
  v: 1
  ok: true
  result: {}
'socket: child_terminate {"name": "extra"}, again':
  v: 1
  ok: true
  result: {}
'socket: child_delete {"name": "extra"}, again':
  v: 1
  ok: true
  result: {}
'socket: child_which {"supervisor": "pool"}':
  v: 1
  ok: true
  result:
    children:
    - {name: member, type: worker, state: running, pid: <int>}
'socket: child_count {"supervisor": "pool"}':
  v: 1
  ok: true
  result: {specs: 1, active: 1, supervisors: 0, workers: 1}
'socket: nonsense {}':
  v: 1
  ok: false
  error: {code: bad_request, message: <str>}
'socket: status {"v": 99}':
  v: 1
  ok: false
  error: {code: bad_version, message: <str>}
'socket: stop {"names": ["nobody"]}':
  v: 1
  ok: false
  error: {code: not_found, message: <str>}
'socket: start {"names": ["broken"]}':
  v: 1
  ok: false
  error: {code: failed, message: <str>}
too large:
  v: 1
  ok: false
  error: {code: too_large, message: <str>}
'socket: stop {"names": ["slow"], "cast": true}':
  v: 1
  ok: true
  result: {}
superseded:
  v: 1
  ok: false
  error: {code: superseded, message: <str>}
'socket: down {}':
  v: 1
  ok: true
  result: {}

# Written by record.py from coppice 0.1.0.
'socket: reload {"dry_run": true, "overlays": []}':
  v: 1
  ok: true
  result:
    changes:
    - {name: db, action: restart, reason: <str>}
    - {name: old, action: stop, reason: <str>}
    - {name: api, action: restart, reason: <str>}
    - {name: new, action: start, reason: <str>}
reload --dry-run --json:
  exit: 0
  out:
    changes:
    - {name: db, action: restart, reason: <str>}
    - {name: old, action: stop, reason: <str>}
    - {name: api, action: restart, reason: <str>}
    - {name: new, action: start, reason: <str>}
reload --json:
  exit: 0
  out:
    changes:
    - {name: db, action: restart, reason: <str>}
    - {name: old, action: stop, reason: <str>}
    - {name: api, action: restart, reason: <str>}
    - {name: new, action: start, reason: <str>}
reload --json, again:
  exit: 0
  out:
    changes: []
reload: {exit: 2}
'socket: reload {}':
  v: 1
  ok: false
  error: {code: bad_file, message: <str>}
reloaded: {time: <time>, event: reloaded, message: <str>}

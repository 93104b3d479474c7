# gunicorn in release folders, on PostgreSQL and behind nginx. ./deploy runs it; see README.md.
#
# In each release, `shared` is a link to the one folder that outlasts them all. A service that works there is
# left alone by a new release; migrate and api work in the release itself, and so move with it.
name: deploy

defaults:
  env:
    PGHOST: 127.0.0.1
    PGPORT: ${DB_PORT:-8792}
    PGUSER: app
    PGDATABASE: postgres

services:
  initdb:
    command: [initdb, -D, ., --username=app, --auth=trust, --encoding=UTF8, --no-locale, --no-instructions]
    dir: shared/db
    user: ${DB_USER:-postgres}
    ready: exit
    creates: shared/db/PG_VERSION

  db:
    command: [postgres, -D, ., --listen_addresses=127.0.0.1, --unix_socket_directories=]
    dir: shared/db
    user: ${DB_USER:-postgres}
    depends_on: initdb
    ready: notify
    stop_signal: INT
    ports: ${PGPORT}

  migrate:
    command: [psql, --no-psqlrc, --quiet, --single-transaction, --set=ON_ERROR_STOP=1, --file=schema.sql]
    depends_on: db
    ready: exit

  api:
    # With --preload, gunicorn is ready only once the application has loaded.
    command: [gunicorn, --preload, "app:app"]
    env_file: {path: shared/secrets.env, required: false}
    listen: ${API_PORT:-8791}
    ready: notify
    ready_timeout: 1m
    shutdown: 35s  # gunicorn gives its workers 30 s to finish
    replicas: 2
    update: {order: start_first, monitor: 2s}
    depends_on:
      db: {}
      migrate: {restart: false}  # the old code serves on while the migration runs

  proxy:
    command: printf %s "$CONFIG" >nginx.conf && exec nginx -e stderr -p "$PWD" -c nginx.conf
    dir: shared/proxy
    depends_on: api
    ready: {tcp: "${PORT:-8790}"}
    stop_signal: QUIT
    env:
      # As a variable it is part of the definition, so nginx restarts when this changes, and only then.
      CONFIG: |
        daemon off;
        pid nginx.pid;
        events {}
        http {
            access_log off;
            client_body_temp_path body;
            proxy_temp_path proxy;
            fastcgi_temp_path fastcgi;
            uwsgi_temp_path uwsgi;
            scgi_temp_path scgi;
            server {
                listen 127.0.0.1:${PORT:-8790};
                location / {
                    proxy_pass http://127.0.0.1:${COPPICE_PORT_API};
                    proxy_next_upstream off;  # no retry hides a failed request
                }
            }
        }

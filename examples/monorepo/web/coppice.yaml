services:
  web:
    command: [node, server.js]
    depends_on:
      api: {restart: false}    # it runs on while the API restarts
      generate: {restart: false}
    ports: {http: auto}
    env: {API_URL: "http://127.0.0.1:${COPPICE_PORT_API}"}
    ready: {log: listening}
    watch:
      paths: ["**/*.js", generated]

// The server that is deployed. It answers with $RELEASE; one whose name begins with "bad" cannot start.
const release = process.env.RELEASE;
if (release.startsWith("bad")) throw new Error("this release cannot start");

const server = require("http").createServer((_request, response) => response.end(release));
server.listen(process.env.LISTEN_FDS ? { fd: 3 } : { host: "127.0.0.1", port: process.env.PORT }, () => {
  console.log("serving");
  process.send?.("ready"); // to pm2
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => server.close(() => process.exit()));

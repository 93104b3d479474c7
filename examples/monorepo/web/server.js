// Shows the API's people as a table, with the columns that the schema names.
"use strict";

const http = require("node:http");
const { labels } = require("./generated/person.js");

const escape = (text) => String(text).replace(/[&<>]/g, (letter) => `&#${letter.charCodeAt(0)};`);
const row = (tag, cells) => `<tr>${cells.map((cell) => `<${tag}>${escape(cell)}</${tag}>`).join("")}</tr>\n`;

async function table() {
  const people = await (await fetch(`${process.env.API_URL}/people`)).json();
  const rows = people.map((person) => row("td", Object.values(person)));
  return `<table>\n${row("th", Object.values(labels))}${rows.join("")}</table>`;
}

const server = http.createServer(async (request, response) => {
  const [status, body] = await table().then(
    (html) => [200, html],
    () => [502, "<p>The API is away. Try again in a moment.</p>"],
  );
  response.writeHead(status, { "Content-Type": "text/html; charset=utf-8" });
  response.end(`<!doctype html>\n<title>People</title>\n${body}\n`);
});
const port = Number(process.env.COPPICE_PORT_WEB);
server.listen(port, "127.0.0.1", () => console.log(`listening on http://127.0.0.1:${port}`));

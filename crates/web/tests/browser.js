// dist/web in headless Chromium, served from a sub-path.

import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { once } from "node:events";
import { createServer } from "node:http";
import { delimiter, extname, join } from "node:path";
import { chromium } from "playwright-core";
import { inRepository } from "./support.js";

const PREFIX = "/some/folder/";
const TYPES = {
  ".css": "text/css",
  ".html": "text/html",
  ".js": "text/javascript",
  ".svg": "image/svg+xml",
  ".txt": "text/plain",
  ".wasm": "application/wasm",
};

function findChromium() {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const candidates = process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const found = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!found) throw new Error("put chromium on PATH, or its path in CHROMIUM");
  return found;
}

export async function startSite() {
  const browser = await chromium.launch({ executablePath: findChromium() });
  const requests = [];
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url, "http://127.0.0.1");
    const file = pathname.slice(PREFIX.length) || "index.html";
    const body = pathname.startsWith(PREFIX) && (await readFile(inRepository(`dist/web/${file}`)).catch(() => null));
    requests.push({ method: request.method, url: request.url, found: Boolean(body) });
    response.writeHead(body ? 200 : 404, { "content-type": TYPES[extname(file)] ?? "text/plain" }).end(body || "");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = async () => {
    await browser.close();
    server.close();
  };
  return { browser, requests, stop, url: `http://127.0.0.1:${server.address().port}${PREFIX}` };
}

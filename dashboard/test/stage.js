// A real server in a scratch home, and a real browser that is signed in to it.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

const SLUICE =
  process.env.SLUICE ?? fileURLToPath(new URL("../../target/release/sluice", import.meta.url));
const CHROMIUM =
  process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();

/** `text` in Unicode's tag characters, which a model reads and a person does not see. */
export const invisible = (text) =>
  String.fromCodePoint(...[...text].map((letter) => 0xe0000 + letter.codePointAt(0)));

export async function stage({ serve = ["--no-model"], owner = undefined } = {}) {
  const root = mkdtempSync(join(tmpdir(), "sluice-"));
  const env = { ...process.env, SLUICE_HOME: join(root, "sluice"), HOME: owner ?? root };
  const server = spawn(SLUICE, ["serve", "--port", "0", ...serve], {
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  process.on("exit", () => server.kill());
  const url = String(await once(server.stdout, "data"))
    .trim()
    .split(" ")
    .at(-1);
  const token = readFileSync(join(env.SLUICE_HOME, "token"), "utf8");
  const browser = await chromium.launch({ executablePath: CHROMIUM });
  const link = () =>
    execFileSync(SLUICE, ["open", "--no-browser"], { env, encoding: "utf8" }).trim();

  return {
    url,
    token,
    home: env.SLUICE_HOME,
    browser,
    link,

    write(path, text) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), text);
      return join(root, path);
    },

    async post(path, body) {
      const headers = { authorization: `Bearer ${token}` };
      const response = await fetch(url + path, {
        method: "POST",
        headers,
        body: JSON.stringify(body),
      });
      if (!response.ok) throw new Error(await response.text());
      return response.json();
    },

    /** `faults` gathers errors, dialogs, policy violations and requests to other sites. */
    async open(options) {
      const page = await browser.newPage({ viewport: { width: 1360, height: 890 }, ...options });
      const faults = [];
      page.on("pageerror", (error) => faults.push(error.message));
      page.on("dialog", (dialog) => faults.push(dialog.message()));
      page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
      page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
      await page.goto(link());
      await page.locator("main").waitFor();
      return { page, faults };
    },

    async close() {
      await browser.close();
      server.kill();
      await once(server, "exit");
      rmSync(root, { recursive: true });
    },
  };
}

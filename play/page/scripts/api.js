// Calls to the server. A refusal becomes an Error with the server's reason, `status` and `body`.

import { notify } from "./notices.js";

const RETRY_MILLISECONDS = 1000;
const SILENT = "The server does not answer. It may have been closed; this page will keep trying.";

/** Sends "back" when a server that had gone silent answers again. */
export const server = Object.assign(new EventTarget(), { isSilent: false });
let retry = null;

async function send(path, options) {
  let response, text;
  try {
    response = await fetch(`api/${path}`, options);
    text = await response.text();
  } catch {
    server.isSilent = true;
    clearTimeout(retry);
    retry = setTimeout(() => send("menu").catch(() => {}), RETRY_MILLISECONDS);
    throw new Error(SILENT, { cause: "silence" });
  }
  if (server.isSilent) {
    server.isSilent = false;
    notify(null, "silence");
    server.dispatchEvent(new Event("back"));
  }
  if (response.ok) return text;
  const isExplained = response.headers.get("Content-Type") === "application/json";
  const body = isExplained ? JSON.parse(text) : { error: "The server failed." };
  throw Object.assign(new Error(body.error), { status: response.status, body });
}

const request = async (path, options) => JSON.parse(await send(path, options));

export const get = (path) => request(path);

export const post = (path, value) =>
  request(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(value),
  });

export const upload = (path, file) => request(path, { method: "POST", body: file });

export const download = async (path) =>
  new Blob([await send(path)], { type: "application/json" });

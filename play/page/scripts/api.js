// Calls to the server. A refusal becomes an Error with the server's reason, `status` and `body`.

import { notify } from "./notices.js";

const RETRY_MILLISECONDS = 1000;
const SILENT = "The server does not answer. Is “dicefort play” still running?";

/** Sends "back" when a server that had gone silent answers again. */
export const server = Object.assign(new EventTarget(), { isSilent: false });
let retry = null;

async function send(path, options) {
  let response;
  try {
    response = await fetch(`api/${path}`, options);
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
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  const reason = body.error ?? "The server failed; its terminal says why.";
  throw Object.assign(new Error(reason), { status: response.status, body });
}

const request = async (path, options) => (await send(path, options)).json();

export const get = (path) => request(path);

export const post = (path, value) =>
  request(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(value),
  });

export const upload = (path, file) => request(path, { method: "POST", body: file });

export const download = async (path) => (await send(path)).blob();

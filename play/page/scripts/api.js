// Calls to the server. A refusal becomes an Error with the server's reason and `status`.

async function request(path, options) {
  let response;
  try {
    response = await fetch(`api/${path}`, options);
  } catch {
    throw new Error("The server does not answer. Is “dicefort play” still running?");
  }
  const body = await response.json().catch(() => ({}));
  if (response.ok) return body;
  const reason = body.error ?? "The server failed; its terminal says why.";
  throw Object.assign(new Error(reason), { status: response.status });
}

export const get = (path) => request(path);

export const post = (path, value) =>
  request(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(value),
  });

export const upload = (path, file) => request(path, { method: "POST", body: file });

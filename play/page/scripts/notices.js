// Messages under the masthead. Each is filed under its cause, and goes when the cause does.

import { capitalised, fill, html } from "./dom.js";

const messages = new Map();
const bar = document.getElementById("notice");
// The board takes what these two leave of the screen.
const above = [document.querySelector(".masthead"), bar];
const measure = new ResizeObserver(() => {
  document.body.style.setProperty("--above", `${above[0].offsetHeight + bar.offsetHeight}px`);
});
for (const element of above) measure.observe(element);

function draw() {
  const lines = [...messages.values()].map((text) => html("p", {}, text));
  const onclick = () => [...messages.keys()].forEach((cause) => notify(null, cause));
  fill(bar, lines.length > 0 && [html("div", {}, lines), html("button", { onclick }, "Dismiss")]);
}

/** The usual cause is the player's last action, which the next one supersedes. */
export function notify(message, cause = "action") {
  if ((message || undefined) === messages.get(cause)) return;
  if (message) messages.set(cause, message);
  else messages.delete(cause);
  draw();
}

export const report = (error, consequence = "") =>
  notify(`${consequence} ${capitalised(error.message)}`.trim(), error.cause);

// Shows the service's OpenAPI description, with a form that sends a request.

const api = await (await fetch("openapi.json")).json();
const operation = api.paths["/api/move"].post;
const body = operation.requestBody.content["application/json"];
const [request, response] = ["request", "response"].map((id) => document.getElementById(id));

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function section(heading, entries, ...preface) {
  const items = entries.flatMap(([term, text]) => [element("dt", term), element("dd", text)]);
  document.querySelector("main").append(element("h2", heading), ...preface, element("dl", ...items));
}

function fields({ properties, required }) {
  return Object.entries(properties).map(([name, field]) => [
    `${name}: ${field.type ?? field.anyOf[0].type}${required.includes(name) ? "" : ", optional"}`,
    field.description + (field.examples ? ` One of: ${field.examples.join(", ")}.` : ""),
  ]);
}

document.getElementById("description").textContent = api.info.description;
section("Request", fields(body.schema));
for (const form of body.schema.properties.position.anyOf.filter((each) => each.properties)) {
  const example = element("pre", JSON.stringify(form.examples[0]));
  section(form.title, fields(form), element("p", form.description), example);
}
for (const [name, schema] of Object.entries(api.components.schemas)) section(name, fields(schema));
section("Statuses", Object.entries(operation.responses).map(([code, each]) => [code, each.description]));

request.value = JSON.stringify(body.example);
request.form.addEventListener("submit", async (event) => {
  event.preventDefault();
  response.textContent = "Waiting…";
  try {
    const reply = await fetch("api/move", { method: "POST", body: request.value });
    response.textContent = `${reply.status}\n${JSON.stringify(await reply.json(), null, 2)}`;
  } catch {
    response.textContent = "The server does not answer.";
  }
});

// node web_export_driver.mjs FOLDER < [[method, position, argument, faces], ...]
// Calls an exported agent, and prints each result or error. `faces` are the dice that fall.
// ["load", options] replaces the agent for the calls after it, and gives its description.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const { load } = await import(pathToFileURL(`${process.argv[2]}/agent.js`));
let agent = await load();

async function call([method, position, argument, faces]) {
  const random = () => (faces.shift() - 0.5) / 6;
  try {
    if (method === "load") return (agent = await load(position)).description;
    if (method === "start") return agent.start({ random });
    if (method === "step") return agent.step(position, argument, { random });
    return agent[method](position, faces ? { ...argument, random } : argument);
  } catch (error) {
    return { error: error.message, kind: error.name };
  }
}

const answers = [];
for (const each of JSON.parse(readFileSync(0, "utf8"))) answers.push(await call(each));
console.log(JSON.stringify(answers));

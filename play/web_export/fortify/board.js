// A board that is given at run time. It is checked, and its nodes are numbered, as in Python.

import { isPlainObject, listOf, objectWith, show } from "./checks.js";

const MAX_NODES = 1024;
const MAX_NAME_LENGTH = 200;
const UNPRINTABLE = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff\p{Surrogate}]/u;

/** From `{ edges }` or node-link JSON to `{ name, nodes, lines }`. Repeated lines count once. */
export function readBoard(given) {
  const { name = "custom", pairs, listed = [] } = given?.nodes === undefined ? readEdges(given) : readNodeLink(given);
  const nodes = [...new Set([...listed, ...pairs.flat()])];
  if (nodes.length < 2 || nodes.length > MAX_NODES) {
    throw new Error(`a board has 2 to 1,024 nodes, not ${nodes.length.toLocaleString("en")}`);
  }
  const keys = new Map(nodes.map((node) => [node, naturalOrder(node)]));
  nodes.sort((one, other) => compare(keys.get(one), keys.get(other)));
  const indices = new Map(nodes.map((node, index) => [node, index]));
  const neighbours = nodes.map(() => new Set());
  for (const [one, other] of pairs) {
    if (one === other) throw new Error(`node ${show(one)} is joined to itself; a board has no self-loops`);
    neighbours[indices.get(one)].add(indices.get(other));
    neighbours[indices.get(other)].add(indices.get(one));
  }
  const reached = new Set([0]);
  for (const node of reached) for (const next of neighbours[node]) reached.add(next);
  if (reached.size < nodes.length) {
    const apart = nodes.find((_, node) => !reached.has(node));
    throw new Error(`the board has disconnected parts: no path joins ${show(nodes[0])} and ${show(apart)}`);
  }
  const linesUpFrom = (near, node) =>
    [...near]
      .filter((other) => other > node)
      .sort(compare)
      .map((other) => [nodes[node], nodes[other]]);
  return { name: String(name), nodes, lines: neighbours.flatMap(linesUpFrom) };
}

const readLine = (ends) => listOf("a line", ends, 2).map(readName);

function readEdges(given) {
  const { edges, name, coordinates } = objectWith("the board", given, ["edges"], ["name", "coordinates"]);
  if (!isPlainObject(coordinates ?? {})) throw new Error("the board's coordinates must map node names to points");
  return { name, pairs: listOf("edges", edges).map(readLine) };
}

/** What `dicefort boards convert` and networkx write, or an agent's own `description.board`. */
function readNodeLink(given) {
  const lists = ["edges", "links", "lines"].filter((key) => given[key] !== undefined);
  if (lists.length !== 1) throw new Error(`a board with "nodes" needs just one of "edges", "links" and "lines"`);
  const idOf = (node) => (isPlainObject(node) ? objectWith("a node", node, ["id"], Object.keys(node)).id : node);
  const endsOf = (line) => (isPlainObject(line) ? [line.source, line.target] : line);
  const listed = new Set();
  for (const node of listOf("nodes", given.nodes).map(idOf).map(readName)) {
    if (listed.has(node)) throw new Error(`two nodes are both named ${show(node)}`);
    listed.add(node);
  }
  const pairs = listOf(lists[0], given[lists[0]]).map(endsOf).map(readLine);
  const stray = pairs.flat().find((end) => !listed.has(end));
  if (stray) throw new Error(`a line ends at ${show(stray)}, which is the id of no node`);
  return { name: given.name ?? given.graph?.name, pairs, listed };
}

function readName(given) {
  if (typeof given !== "string" && !Number.isFinite(given)) {
    throw new Error(`a node's name must be text or a number, not ${show(given)}`);
  }
  const name = String(given);
  if (!name || [...name].length > MAX_NAME_LENGTH) {
    throw new Error(`a node's name has 1 to ${MAX_NAME_LENGTH} characters, unlike ${show(name)}`);
  }
  if (UNPRINTABLE.test(name)) throw new Error(`the name of node ${show(name)} holds a control character`);
  return name;
}

/** A sort key that puts `n2` before `n10`. Text goes by code point, unlike JavaScript's own order. */
function naturalOrder(name) {
  const codePoints = (text) => [...text].map((character) => character.codePointAt(0));
  return [name.split(/([0-9]+)/).map((part, index) => (index % 2 ? BigInt(part) : codePoints(part))), codePoints(name)];
}

/** Numbers, or lists of them at any depth. */
function compare(one, other) {
  if (!Array.isArray(one)) return Number(one - other);
  for (let index = 0; index < Math.min(one.length, other.length); index++) {
    const order = compare(one[index], other[index]);
    if (order) return order;
  }
  return one.length - other.length;
}

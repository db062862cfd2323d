// Fortify: the map with its forts, ruins and counters, and a ring on each node that can be chosen.

import { capitalised, count, fill, html, svg } from "./dom.js";
import { figure, picking, withWorth } from "./hints.js";
import { RADIUS } from "./map.js";
import { nameTag, shape, sideOf, whoPlays } from "./pieces.js";
import { trail, walk } from "./walks.js";

const FORT = "M-26 25V-27h11v9h9.5v-9h11v9H15v-9h11V25z";
const RUIN = "M-21 19V-21h9l4 14 7-4 5 16 8-8 9 5v17z";
const CROSS = "M-5-5L5 5M5-5L-5 5";
const SLASH = "M-19-19L19 19M19-19L-19 19";
const MOST_BADGES = 12;
/** The prompt or the map already shows these. */
const NOT_NEWS = ["roll", "destroyed", "ruin", "sudden_death"];
const isOnNode = (choice) => choice.kind === "move" || choice.kind === "place";

function fort(drawing, name, side) {
  const emblem = svg("g", { class: "emblem" }, shape(side, 7));
  const look = { class: "fort", "--side": side.colour };
  const title = svg("title", {}, `${side.name}'s fort on ${name}`);
  return drawing.at(name, look, title, svg("g", {}, svg("path", { d: FORT }), emblem));
}

function ruin(drawing, name) {
  const title = svg("title", {}, `The ruin of ${name}`);
  return drawing.at(name, { class: "ruin" }, title, svg("path", { d: RUIN }));
}

function counter(match, drawing, seat, name, inFort) {
  const { view, frame } = match;
  const inTeam = view.sides.length < view.seats.length;
  return drawing.at(
    name,
    { class: ["counter", seat === frame.position.to_move && "to-move", inFort && "in-fort"] },
    svg("title", {}, `${view.seats[seat].name} on ${name}`),
    svg(
      "g",
      {},
      shape(sideOf(view, seat), 21),
      inTeam && svg("text", { "--side": sideOf(view, seat).colour }, view.seats[seat].name.at(-1)),
    ),
  );
}

function ring(match, drawing, choice, preview) {
  const asButton = { role: "button", tabindex: 0, "aria-label": withWorth(choice.text, choice) };
  const look = ["pick", choice.kind, choice.best && "best"];
  const onfocusin = ({ target }) =>
    target.matches(":focus-visible") && drawing.viewport.reveal([drawing.places.get(choice.node)]);
  return drawing.at(
    choice.node,
    { class: look, ...asButton, onfocusin, ...picking(match, choice, preview) },
    svg("title", {}, capitalised(choice.text)),
    svg("circle", { class: "reach", r: 2 * RADIUS }),
    svg("circle", { class: "ring", r: RADIUS + 10 }),
    choice.kind === "neutralise" && crossBadge(),
  );
}

const crossBadge = () =>
  svg(
    "g",
    { class: "cross", transform: `translate(${-RADIUS - 8},-12)` },
    svg("circle", { r: 12 }),
    svg("path", { d: CROSS }),
  );

/** Where a counter stood when the latest roll destroyed it. */
function lastStand(match, seat) {
  const [last] = match.frame.events;
  const movedLast = last.seat === seat && isOnNode(last);
  return movedLast ? last.node : match.frames[match.cursor - 1].position.counters[seat];
}

const grave = (drawing, name, side) =>
  drawing.at(name, { class: "grave" }, shape(side, 17), svg("path", { d: SLASH }));

/** The move that led to the frame on show. */
function news(match) {
  const told = match.frame.events.filter((event) => !NOT_NEWS.includes(event.kind));
  return html("p", { class: "news" }, told.map((event) => event.text).join(" "));
}

function players(match) {
  const { view } = match;
  const { position } = match.frame;
  const past = match.frames.slice(0, match.cursor + 1).flatMap((frame) => frame.events);
  return view.seats.map(({ side }, seat) => {
    const out = position.out.includes(seat);
    const death = past.find((event) => event.kind === "destroyed" && event.seat === seat);
    const forts = Object.values(position.forts).filter((owner) => owner === side).length;
    return html(
      "div",
      {
        class: ["player", seat === position.to_move && "to-move", out && "out"],
        "--side": view.sides[side].colour,
      },
      nameTag(view, seat),
      html("small", {}, whoPlays(view, seat)),
      html("span", { class: "tally" }, out ? "out" : count(forts, "fort")),
      death && html("p", { class: "death" }, death.text),
    );
  });
}

function instruction(roll, canWalk, deed) {
  if (roll === null) return "Choose a node for your counter and your first fort.";
  if (!canWalk) return `No walk is open, but you can ${deed}.`;
  return `Choose a ringed node to walk to${deed ? `, or ${deed}` : ""}.`;
}

export function fortifyScene(match, animate, drawing) {
  const { view, choices } = match;
  const { position, events } = match.frame;
  const mover = position.to_move === null ? null : sideOf(view, position.to_move);
  const forts = new Map(Object.entries(position.forts));
  const { ruins = [] } = position;
  const [last] = events;
  const trails = svg("g");
  const spotlight = svg("g");

  function preview(choice) {
    const lastTrail = last?.path && trail(drawing, last.path, sideOf(view, last.seat), false);
    fill(trails, choice ? choice.path && trail(drawing, choice.path, mover, true) : lastTrail);
    const glow = svg("circle", { r: RADIUS + 15 });
    fill(spotlight, choice && drawing.at(choice.node, { class: ["spotlight", choice.kind] }, glow));
  }
  preview(null);

  const counters = position.counters.map(
    (name, seat) => name !== null && counter(match, drawing, seat, name, forts.has(name)),
  );
  if (animate && last?.path && counters[last.seat]) walk(counters[last.seat], drawing, last.path);

  // Where a node offers two things, a click on it moves there, and a button does the other.
  const destinations = new Set(choices.filter(isOnNode).map((choice) => choice.node));
  const rings = choices
    .filter((choice) => isOnNode(choice) || !destinations.has(choice.node))
    .sort((a, b) => a.action - b.action);
  const deeds = choices.filter((choice) => !isOnNode(choice));
  const button = (choice) =>
    html(
      "button",
      { class: choice.kind, "--side": mover.colour, ...picking(match, choice, preview) },
      withWorth(choice.kind === "fortify" ? "Fortify here" : capitalised(choice.text), choice),
    );

  const deaths = events.filter((event) => event.kind === "destroyed");
  const graves = new Map(deaths.map(({ seat }) => [lastStand(match, seat), sideOf(view, seat)]));
  const nodesOf = (some) => some.map((choice) => choice.node);
  const standing = position.counters.filter((name) => name !== null);
  const badged = match.hint ? choices.filter((it) => rings.includes(it)).slice(0, MOST_BADGES) : [];
  const here = position.counters[position.to_move] ?? null;
  const options = [...choices.slice(0, 1), ...view.choices]; // A hint's best comes first.
  const lately = [...graves.keys(), last?.node, here];
  const inPlay = choices.length ? [here, ...nodesOf(options)] : lately;
  const picks = new Map(rings.map((it) => [it.node, ring(match, drawing, it, preview)]));
  const badge = (choice, rank) => [choice.node, { text: figure(choice), best: choice.best, rank }];
  drawing.show(
    [spotlight, trails],
    [
      ruins.map((name) => ruin(drawing, name)),
      [...forts].map(([name, side]) => fort(drawing, name, view.sides[side])),
      counters,
      [...graves].map(([name, side]) => grave(drawing, name, side)),
      [...picks.values()],
    ],
    {
      covered: new Set([...standing, ...forts.keys(), ...graves.keys()]),
      occupied: new Set([...standing, ...graves.keys()]),
      ruined: new Set(ruins),
      picks,
      badges: new Map(badged.map(badge)),
      followed:
        here === null && mover
          ? nodesOf(badged)
          : inPlay.filter((name) => drawing.places.has(name)),
    },
  );
  drawing.svg.style.setProperty("--side", mover?.colour ?? "");

  const actions = html("div", { class: "actions" }, deeds.map(button));
  fill(drawing.under, news(match), actions, drawing.viewport.buttons);
  return {
    element: [drawing.element, drawing.under],
    instruction: instruction(position.roll, destinations.size > 0, deeds[0]?.kind),
    aside: players(match),
    preview,
  };
}

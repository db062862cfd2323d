// Where the names and badges of a map's nodes go. All is in pixels here, so they can always be read.

const LETTERS_A_LINE = 9;
const LINE_HEIGHT = 1.1;
/** The radius, in the map's units, to which nodes may grow so as to hold their names. */
const WIDEST_NODE = 36;
/** The same for numbers and initials, which beside a node would soon be taken for another's. */
const WIDEST_FOR_SHORT = 40;
export const areShort = (names) => names.every((name) => name.length <= 3);
/** Directions from a node, the most natural first. */
const SPOTS = [
  [0, 1],
  [0, -1],
  [1, 0],
  [-1, 0],
  [1, 1],
  [-1, 1],
  [1, -1],
  [-1, -1],
];
const BADGE_SPOTS = [SPOTS[1], SPOTS[0], ...SPOTS.slice(2)];
const ruler = document.createElement("canvas").getContext("2d");

const overlap = (a, b) =>
  Math.max(0, Math.min(a.x + a.w, b.x + b.w) - Math.max(a.x - a.w, b.x - b.w)) *
  Math.max(0, Math.min(a.y + a.h, b.y + b.h) - Math.max(a.y - a.h, b.y - b.h));

/** A name on one line, and then on several. It is never cut, since two could then read alike. */
function shapes(name, size) {
  const upTo = `.{1,${LETTERS_A_LINE}}`;
  const wrapped = name.match(new RegExp(`${upTo}(?:[ _-]|$)|[^ _-]{1,24}[ _-]?|.`, "gsu"));
  return [[name], wrapped].slice(0, wrapped.length > 1 ? 2 : 1).map((lines) => ({
    lines,
    w: Math.max(...lines.map((line) => ruler.measureText(line.trim()).width)) / 2 + 3,
    h: (lines.length * size * LINE_HEIGHT) / 2,
  }));
}

/** Whether words are about as close to the `other` node as to their `own`, and more in line. */
function seemsToName(box, other, own) {
  const beyond = (node, axis, half) => Math.max(0, Math.abs(node[axis] - box[axis]) - half);
  const gap = (node) => Math.hypot(beyond(node, "x", box.w), beyond(node, "y", box.h));
  const offLine = (node) => Math.min(Math.abs(node.x - box.x), Math.abs(node.y - box.y));
  return gap(other) < gap(own) + 4 && offLine(other) < offLine(own) + 4;
}

/** Of the spots that cover nothing, the farthest from the node's own lines; or else none. */
function bestSpot(node, all, directions, taken, frame, inView) {
  const size = 2 * all[0].h;
  const reach = node.radius + 2 * Math.max(all[0].w, all.at(-1).h) + size;
  const around = { x: node.x, y: node.y, w: reach, h: reach };
  const near = taken.filter((box) => box !== node.box && overlap(box, around));
  const spots = all.flatMap(({ lines, w, h }) =>
    directions.map(([across, down], rank) => {
      const gap = node.radius * (across && down ? 0.75 : 1);
      const box = { x: node.x + across * (gap + w), y: node.y + down * (gap + h), w, h, lines };
      const outside = 4 * w * h - overlap(box, frame);
      const covered = near.reduce((sum, other) => sum + overlap(box, other), outside);
      const angle = Math.atan2(down, across);
      const crowding = Math.max(0.7, ...node.bearings.map((each) => Math.cos(each - angle)));
      const isCut = node.vital && overlap(box, inView) < 4 * w * h - 1;
      // Beside another node or name too, it could be read as part of that.
      const halo = { ...box, w: w + size, h: h + size / 2 };
      const doubt = near.filter((other) => overlap(halo, other)).length;
      const misleads = near.some((other) => other.isNode && seemsToName(box, other, node));
      const looks = crowding + Math.min(doubt, 2) / 2 + rank / 100 + lines.length / 5;
      return { ...box, covered, misleads, cost: covered + isCut + misleads + looks };
    }),
  );
  const best = spots.reduce((a, b) => (b.cost < a.cost ? b : a));
  return best.covered <= size ? best : null;
}

/**
 * Each node has a `name`, `x`, `y`, `radius` and the `bearings` of its lines, and may have a
 * `badge` with a `text` and a `rank`. Names go inside their nodes if all fit, unless a node is
 * `occupied`. Otherwise earlier nodes choose first, and badges last. What has no room in `frame` is
 * left out, so that nothing hides a node or a name. Boxes are a centre `x`, `y` and half sizes
 * `w`, `h`.
 */
export function placeLabels(nodes, frame, inView, scale) {
  const { fontFamily, fontSize } = getComputedStyle(document.documentElement);
  const least = 0.75 * parseFloat(fontSize);
  const [inner, size] = [24, 17].map((most) => Math.max(least, Math.min(19 * scale, most)));
  ruler.font = `${size}px ${fontFamily}`;
  const width = ({ name }) => (ruler.measureText(name).width * inner) / size;
  const needed = Math.max(inner / 2, ...nodes.map((node) => width(node) / 2)) + 2;
  const widest = areShort(nodes.map(({ name }) => name)) ? WIDEST_FOR_SHORT : WIDEST_NODE;
  const namesFit = needed <= widest * scale;
  for (const node of nodes) {
    if (namesFit) node.radius = Math.max(node.radius, needed + 2);
    const half = Math.max(0.8 * node.radius, namesFit ? needed - 2 : 0);
    node.box = { x: node.x, y: node.y, w: half, h: half, isNode: true };
  }
  const taken = nodes.map((node) => node.box);
  function place(node, all, directions) {
    const spot = bestSpot(node, all, directions, taken, frame, inView);
    if (spot) taken.push(spot);
    return spot ? [{ ...spot, node, size, leading: size * LINE_HEIGHT }] : [];
  }
  function name(node) {
    const { name, x, y } = node;
    if (!namesFit || node.occupied) return place(node, shapes(name, size), SPOTS);
    return { node, lines: [name], x, y, size: inner, inside: true };
  }
  function badge(node) {
    // The letters are bold, and so a little wider than measured.
    const w = 0.56 * ruler.measureText(node.badge.text).width + 3;
    return place(node, [{ lines: [node.badge.text], w, h: 0.62 * size }], BADGE_SPOTS);
  }
  const labels = nodes.flatMap(name);
  const badged = nodes.filter((node) => node.badge);
  const badges = badged.sort((a, b) => a.badge.rank - b.badge.rank).flatMap(badge);
  return { labels, badges, radius: namesFit ? needed : 0 };
}

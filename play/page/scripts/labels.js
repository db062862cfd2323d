// Where the names of a map's nodes go. All is in pixels here, so names keep a size that can be read.

const LETTERS_A_LINE = 9;
const LINE_HEIGHT = 1.1;
/** The radius, in the map's units, to which nodes may grow so as to hold their names. */
const WIDEST_NODE = 36;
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
    w: Math.max(...lines.map((line) => ruler.measureText(line.trim()).width)) / 2 + 2,
    h: (lines.length * size * LINE_HEIGHT) / 2,
  }));
}

/** The spot that covers least, and of those the farthest from the node's own lines. */
function bestSpot(node, size, taken, frame, inView) {
  const all = shapes(node.name, size);
  const reach = node.radius + 2 * Math.max(all[0].w, all.at(-1).h) + size;
  const around = { x: node.x, y: node.y, w: reach, h: reach };
  const near = taken.filter((box) => box !== node.box && overlap(box, around));
  const spots = all.flatMap(({ lines, w, h }) =>
    SPOTS.map(([across, down], rank) => {
      const gap = node.radius * (across && down ? 0.75 : 1);
      const box = { x: node.x + across * (gap + w), y: node.y + down * (gap + h), w, h, lines };
      const outside = 4 * w * h - overlap(box, frame);
      const covered = near.reduce((sum, other) => sum + overlap(box, other), outside);
      const angle = Math.atan2(down, across);
      const crowding = Math.max(0.7, ...node.bearings.map((each) => Math.cos(each - angle)));
      const isCut = node.vital && overlap(box, inView) < 4 * w * h - 1;
      // Beside another node too, it could be read as that one's name.
      const halo = { ...box, w: w + size, h: h + size / 2 };
      const isDoubtful = near.some((other) => other.isNode && overlap(halo, other));
      const looks = crowding + isDoubtful / 2 + rank / 100 + lines.length / 5;
      return { ...box, covered, cost: covered + isCut + looks };
    }),
  );
  return spots.reduce((a, b) => (b.cost < a.cost ? b : a));
}

/**
 * Each node has a `name`, `x`, `y`, `radius` and the `bearings` of its lines. Earlier nodes
 * choose first, and a name with no room in `frame` is left out, unless its node is `vital`.
 * Boxes are a centre `x`, `y` and half sizes `w`, `h`.
 */
export function placeLabels(nodes, obstacles, frame, inView, scale) {
  const { fontFamily, fontSize } = getComputedStyle(document.documentElement);
  const least = 0.75 * parseFloat(fontSize);
  const [inner, size] = [24, 17].map((most) => Math.max(least, Math.min(19 * scale, most)));
  ruler.font = `${size}px ${fontFamily}`;
  const width = ({ name }) => (ruler.measureText(name).width * inner) / size;
  const needed = Math.max(...nodes.map(width)) / 2 + 3;
  const namesFit = needed <= WIDEST_NODE * scale;
  for (const node of nodes) {
    if (namesFit) node.radius = Math.max(node.radius, needed);
    node.box = { x: node.x, y: node.y, w: 0.8 * node.radius, h: 0.8 * node.radius, isNode: true };
  }
  const taken = [...obstacles, ...nodes.map((node) => node.box)];
  const labels = nodes.flatMap((node) => {
    const { name, x, y } = node;
    if (namesFit && !node.covered) return { lines: [name], x, y, size: inner, inside: true };
    const spot = bestSpot(node, size, taken, frame, inView);
    if (spot.covered > size && !node.vital) return [];
    taken.push(spot);
    return { ...spot, size, leading: size * LINE_HEIGHT };
  });
  return { labels, radius: namesFit ? needed : 0 };
}

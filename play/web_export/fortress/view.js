// The example page's picture of Fortress: a row for each player, who attacks the next row.

const ROW = 90;

export const prompt = () => "Your move. You attack player 1.";
export const stalled = () => "";
export const label = ({ text }) => text;

export function draw(svg, { position, shape, colourOf, nameOf }) {
  const { walls, monsters, stakes } = position;
  svg.setAttribute("viewBox", `0 0 600 ${40 + ROW * walls.length}`);
  const write = (x, y, text, style = "") => shape(svg, "text", { x, y, "font-size": 22, style }, text);
  write(255, 28, "Wall");
  write(485, 28, "Monsters");
  walls.forEach((wall, seat) => {
    const [y, colour] = [45 + ROW * seat, colourOf(seat)];
    write(70, y + 36, nameOf(seat), `fill: ${colour}; font-weight: ${seat === position.to_move ? 700 : 400}`);
    if (stakes) write(70, y + 60, `stake ${stakes[seat]}`, "font-size: 17px");
    const die = (x, face, fill, ink) => {
      shape(svg, "rect", { x, y, width: 58, height: 58, rx: 9, fill, stroke: colour, "stroke-width": 3 });
      write(x + 29, y + 41, face, `fill: ${ink}; stroke: none; font-size: 34px`);
    };
    wall.forEach((face, index) => die(160 + 66 * index, face, "#fff", colour));
    monsters[seat].forEach((face, index) => die(390 + 66 * index, face, colour, "#fff"));
  });
}

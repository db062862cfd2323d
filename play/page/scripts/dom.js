// Building elements. Children that are strings become text nodes, so names are never markup.

const SVG = "http://www.w3.org/2000/svg";

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name === "class") element.setAttribute(name, present([value]).join(" "));
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS(SVG, tag), attributes, children);

/**
 * Replace an element's children. Those that stay are not touched, since that would end a click, a
 * drag or a scroll on them. The focus stays on the control with the same id.
 */
export function fill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement.id;
  const wanted = new Set(present(children));
  for (const child of [...element.childNodes]) if (!wanted.has(child)) child.remove();
  let next = element.firstChild;
  for (const child of wanted) {
    if (child === next) next = next.nextSibling;
    else if (next) next.before(child);
    else element.append(child);
  }
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Never rounds a mere likelihood to 0% or 100%. */
export function percent(chance) {
  if (chance >= 0.995 && chance < 1 - 1e-6) return ">99%";
  if (chance < 0.005 && chance > 1e-6) return "<1%";
  return `${Math.round(100 * chance)}%`;
}

export function signed(number) {
  const whole = Math.round(number);
  return whole === 0 ? "0" : `${whole > 0 ? "+" : "−"}${Math.abs(whole).toLocaleString("en")}`;
}

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${Math.abs(number) === 1 ? "" : "s"}`;

/** A change listener for a file input, which may then be given the same file again. */
export const withChosenFile = (use) => async (event) => {
  const input = event.target;
  const [file] = input.files;
  if (file) await use(file);
  input.value = "";
};

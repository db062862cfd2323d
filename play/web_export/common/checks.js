// Checks on what callers pass in. Each throws an Error that names the cause.

export function show(value) {
  const text = typeof value === "string" || typeof value === "object" ? JSON.stringify(value) : String(value);
  return text.length > 60 ? `${text.slice(0, 60)}...` : text;
}

export function wholeNumber(what, value, low, high) {
  if (!Number.isInteger(value)) throw new Error(`${what} must be a whole number, not ${show(value)}`);
  if (value < low || value > high) throw new Error(`${what} must be from ${low} to ${high}, not ${value}`);
  return value;
}

export function listOf(what, value, length) {
  if (!Array.isArray(value)) throw new Error(`${what} must be a list, not ${show(value)}`);
  if (length !== undefined && value.length !== length) {
    throw new Error(`${what} must have ${length} entries, not ${value.length}`);
  }
  return [...value];
}

export function oneOf(what, name, known) {
  if (!known.includes(name)) throw new Error(`unknown ${what} ${show(name)}. Choices: ${known.join(", ")}`);
  return name;
}

/** A Map or an array would pass for an object with nothing in it. */
export const isPlainObject = (value) => Object.prototype.toString.call(value) === "[object Object]";

export function objectWith(what, value, required, optional = []) {
  if (!isPlainObject(value)) throw new Error(`${what} must be a plain object, not ${show(value)}`);
  for (const key of Object.keys(value)) oneOf(`key in ${what}:`, key, [...required, ...optional]);
  for (const key of required) if (value[key] === undefined) throw new Error(`${what} lacks "${key}"`);
  return value;
}

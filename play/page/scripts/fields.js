// The controls of the set-up form.

import { html } from "./dom.js";

/** Radio buttons. `choices` are [value, label] pairs. */
export function radios(name, legend, choices, current, change) {
  const radio = ([value, label]) =>
    html(
      "label",
      {},
      html("input", {
        type: "radio",
        name,
        id: `${name}-${value}`,
        checked: value === current,
        onchange: () => change(value),
      }),
      html("span", {}, label),
    );
  return html(
    "fieldset",
    { class: "radios", "data-field": name },
    html("legend", {}, legend),
    html("div", {}, choices.map(radio)),
  );
}

export const checkbox = (id, label, note, checked, change) =>
  html(
    "label",
    { class: "checkbox" },
    html("input", { type: "checkbox", id, checked, onchange: (it) => change(it.target.checked) }),
    html("span", {}, label, html("small", {}, note)),
  );

export const select = (id, choices, current, change) =>
  html(
    "select",
    { id, onchange: (event) => change(choices[event.target.selectedIndex][0]) },
    choices.map(([value, label]) => html("option", { selected: value === current }, label)),
  );

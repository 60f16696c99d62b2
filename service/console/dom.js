// Builds elements. Text only ever becomes text nodes, so a user's names cannot become markup.

export function el(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined || value === null) continue;
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(3).filter((child) => child || child === 0));
  return element;
}

let fields = 0;

export function field(label, control, hint) {
  control.id = `field-${fields++}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return el("div", { class: "field" },
    el("label", { for: control.id }, label),
    control,
    hint && el("p", { class: "hint", id: `${control.id}-hint` }, hint.replaceAll("`", "")));
}

export function select(choices, properties = {}) {
  return el("select", properties, choices.map(([value, text]) => el("option", { value }, text)));
}

export function table(header, body) {
  const head = el("thead", {}, el("tr", {}, header.map((title) => el("th", { scope: "col" }, title))));
  return el("table", {}, head, body);
}

export const row = (cells) => el("tr", {}, cells.map((cell) => el("td", {}, cell)));
export const heading = (text) => el("h1", { tabindex: -1 }, text);
export const problemBox = () => el("p", { class: "problem", role: "alert" });
export const warnings = (list) => list.map(({ detail }) => el("p", { class: "warning" }, detail));

// Runs an action for a control, once at a time, and shows in `box` why it failed.
export async function attempt(control, box, action) {
  if (control.ariaBusy === "true") return;
  control.ariaBusy = "true";
  fill(box);
  try {
    await action();
  } catch (error) {
    if (error.name !== "AbortError") fill(box, error.message);
  } finally {
    control.ariaBusy = "false";
  }
}

export function button(text, box, action, properties = {}) {
  const onclick = (event) => attempt(event.currentTarget, box, action);
  return el("button", { type: "button", class: "quiet", onclick, ...properties }, text);
}

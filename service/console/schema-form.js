// A form from a JSON Schema. A field left blank is not sent, so it keeps the service's default.

import { el, field, select } from "./dom.js";

const UNITS = { hz: "Hz", ms: "ms", s: "s", mm: "mm", rpm: "rpm", deg: "degrees" };
const ACRONYMS = /\b(vaf|fwhm|tr|bpfo|bpfi|bsf|ftf)\b/g;

function title(name) {
  const words = name.split("_");
  const unit = words.length > 1 && words.find((word) => word in UNITS);
  const text = words.filter((word) => word !== unit).join(" ").replace(ACRONYMS, (word) => word.toUpperCase());
  return text[0].toUpperCase() + text.slice(1) + (unit ? ` (${UNITS[unit]})` : "");
}

// The forms that a value may take, with references followed and null left out.
function variants(schema, root) {
  if (schema.$ref) return variants(root.$defs[schema.$ref.split("/").pop()], root);
  const branches = schema.anyOf ?? schema.oneOf;
  if (branches) return branches.flatMap((branch) => variants(branch, root));
  return schema.type === "null" ? [] : [schema];
}

const choicesOf = (kind) => kind.enum ?? (kind.type === "boolean" ? [true, false] : "const" in kind ? [kind.const] : null);
const spoken = (value) => (value === true ? "yes" : value === false ? "no" : typeof value === "object" ? JSON.stringify(value) : String(value));
const isNumeric = (kind) => ["number", "integer"].includes(kind.type);
const blankIsUnset = (input, parse) => () => (input.value.trim() ? parse(input.value.trim()) : undefined);

function control(name, schema, root) {
  const kinds = variants(schema, root);
  const usual = schema.default === undefined || schema.default === null ? "" : spoken(schema.default);
  if (kinds.every(choicesOf)) {
    const others = kinds.flatMap(choicesOf).filter((choice) => choice !== schema.default);
    const input = select([["", usual ? `${usual} (default)` : "default"], ...others.map((choice) => [JSON.stringify(choice), spoken(choice)])]);
    return { input, read: blankIsUnset(input, JSON.parse) };
  }
  const items = kinds.length === 1 && kinds[0].items && variants(kinds[0].items, root);
  const isList = items && items.every((kind) => !["object", "array"].includes(kind.type));
  const isJson = !isList && kinds.some((kind) => ["object", "array"].includes(kind.type));
  const onlyNumbers = (isList ? items : kinds).every((kind) => isNumeric(kind) || choicesOf(kind));
  const placeholder = usual && usual !== "[]" ? usual : isList ? "values between commas" : isJson ? "JSON" : "";
  const input = el("input", { placeholder, spellcheck: "false", autocomplete: "off" });
  // What does not parse is sent as typed, and the service says what is wrong with it.
  const single = (text) => (onlyNumbers && Number.isFinite(Number(text)) ? Number(text) : text);
  const parse = (text) => {
    if (text === "null") return null;
    if (isList) return text.split(",").map((part) => part.trim()).filter(Boolean).map(single);
    if (!isJson || !/^[[{]/.test(text)) return single(text);
    try {
      return JSON.parse(text);
    } catch {
      throw new Error(`${title(name)} is not valid JSON.`);
    }
  };
  return { input, read: blankIsUnset(input, parse) };
}

// Gives an element per property, and `read`, which gathers the values that were filled in.
export function schemaFields(schema, path, root = schema) {
  const elements = {};
  const readers = {};
  for (const [name, property] of Object.entries(schema.properties)) {
    if ("const" in property || property.readOnly) continue;
    const kinds = variants(property, root);
    if (kinds.length === 1 && kinds[0].properties) {
      const inner = schemaFields(kinds[0], `${path}.${name}`, root);
      elements[name] = el("fieldset", {},
        el("legend", {}, title(name)),
        el("p", { class: "hint" }, property.description?.replaceAll("`", "")),
        el("div", { class: "fields" }, Object.values(inner.elements)));
      readers[name] = () => (Object.keys(inner.read()).length ? inner.read() : undefined);
    } else {
      const { input, read } = control(name, property, root);
      input.name = `${path}.${name}`;
      elements[name] = field(title(name), input, property.description);
      readers[name] = read;
    }
  }
  const read = () => Object.fromEntries(
    Object.entries(readers).map(([name, reader]) => [name, reader()]).filter(([, value]) => value !== undefined));
  return { elements, read };
}

// Marks the fields that a problem document names, and moves to the first.
export function markErrors(form, errors) {
  const inputs = [...form.querySelectorAll("[name]")];
  const wrong = inputs.filter(({ name }) => errors.some(({ field }) => `${field}.`.startsWith(`${name}.`)));
  for (const input of inputs) input.ariaInvalid = String(wrong.includes(input));
  for (const input of wrong) input.closest("details")?.setAttribute("open", "");
  wrong[0]?.focus();
}

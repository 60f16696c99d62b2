// Asks for a key, then shows the page that the address names.

import { json, key } from "./api.js";
import { el, field, fill, heading, problemBox } from "./dom.js";
import { jobPage } from "./job-page.js";
import { listPage } from "./list-page.js";
import { newPage } from "./new-page.js";

const menu = document.querySelector("#menu");
let leaving = new AbortController();
// The last form, for a second try. A new one starts empty, or two patients' files could be pooled.
let draft = null;

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  let page = el("div");
  try {
    if (key.get()) {
      fill(document.querySelector("#tenant"), (await json("account", { signal })).tenant);
      const [, list, id] = location.hash.match(/^#\/(jobs)(?:\/(\w+))?$/) ?? [];
      if (id) await jobPage(page, signal, id);
      else if (list) await listPage(page, signal);
      else if (draft && location.hash === "#/again") page = draft;
      else await newPage(page).then(() => (draft = page));
    } else {
      keyPage(page);
    }
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === 401) keyPage(page, error.message);
    else fill(page, heading("That did not work"), fill(problemBox(), error.message));
  }
  if (signal.aborted) return;
  menu.hidden = !key.get();
  for (const link of menu.querySelectorAll("a")) link.ariaCurrent = link.getAttribute("href") === (location.hash || "#/") ? "page" : null;
  fill(document.querySelector("#page"), page);
  (page.querySelector("[type=password]") ?? page.querySelector("h1")).focus();
}

function keyPage(page, refusal) {
  key.forget();
  draft = null;
  const input = el("input", { type: "password", required: true, autocomplete: "off", pattern: "\\s*[!-~]+\\s*" });
  const onsubmit = (event) => {
    event.preventDefault();
    key.set(input.value.trim());
    show();
  };
  fill(page,
    heading("Enter your key"),
    el("section", {}, el("form", { onsubmit },
      el("div", { class: "fields" }, field("API key", input, "The service said where it is when it started. It is kept only until this tab closes.")),
      fill(problemBox(), refusal),
      el("button", {}, "Continue"))));
}

document.querySelector("#sign-out").onclick = () => (key.forget(), show());
addEventListener("hashchange", show);
// A file dropped beside the target must not replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
show();

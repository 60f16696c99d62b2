// From files to a submitted job.

import { analyze, json } from "./api.js";
import { attempt, el, field, fill, heading, problemBox, row, select, table } from "./dom.js";
import { FileCard } from "./file-card.js";
import { filesOf, labelsOf, parseLabels, when } from "./job-facts.js";
import { markErrors, schemaFields } from "./schema-form.js";

export async function newPage(page) {
  const catalogue = await json("analyses");
  const files = filesStep(catalogue.reading_options);
  const analysis = analysisStep(catalogue.items);
  const labels = el("input", { name: "labels", placeholder: "patient: p17, visit: 2" });
  const run = el("button", {}, "Run");
  const box = problemBox();

  const submit = async () => {
    markErrors(form, []);
    const inputs = [...(analysis.takesFiles() ? files.inputs() : []), ...analysis.earlierJobs()];
    if (!inputs.length) throw new Error(analysis.takesFiles() ? "Choose a file first." : "Tick the earlier jobs to use.");
    try {
      const job = await analyze(analysis.spec(), inputs, { labels: parseLabels(labels.value), wait: 0.3 });
      sessionStorage.setItem("submitted", job.id);
      location.hash = `#/jobs/${job.id}`;
    } catch (error) {
      markErrors(form, error.errors ?? []);
      throw error;
    }
  };
  const form = el("form", { onsubmit: (event) => (event.preventDefault(), attempt(run, box, submit)) },
    files.element,
    analysis.element,
    el("section", {},
      el("h2", {}, "3. Run"),
      el("div", { class: "fields" }, field("Labels", labels, "Optional, to find the job again.")),
      box, run));
  fill(page, heading("New analysis"), form);
}

function filesStep(optionsSchema) {
  const cards = [];
  const list = el("div");
  const add = (files) => {
    const fresh = [...files].map((file) => {
      const card = new FileCard(file, optionsSchema, () => {
        cards.splice(cards.indexOf(card), 1);
        card.element.remove();
        picker.focus();
      });
      return card;
    });
    // Events and the like follow their recording, whichever order the browser gave them in.
    const recordings = fresh.filter((card) => card.role.value === "data");
    const ordered = recordings.length === 1 ? new Set([...recordings, ...fresh]) : fresh;
    cards.push(...ordered);
    list.append(...[...ordered].map((card) => card.element));
  };
  const picker = el("input", { type: "file", multiple: true, class: "unseen", onchange: () => (add(picker.files), (picker.value = "")) });
  const hover = (over) => (event) => (event.preventDefault(), zone.classList.toggle("over", over));
  const zone = el("label", { class: "drop", ondragover: hover(true), ondragleave: hover(false), ondrop: (event) => (hover(false)(event), add(event.dataTransfer.files)) },
    picker, "Drop recordings here, or choose them",
    el("p", { class: "hint" }, "C3D, CSV, Excel, .mat, WAV, EDF, NIfTI, NumPy and more. Several recordings are trials of one analysis."));
  return { element: el("section", {}, el("h2", {}, "1. Files"), zone, list), inputs: () => cards.map((card) => card.input()) };
}

function analysisStep(analyses) {
  const details = el("div");
  const box = problemBox();
  let chosen, fields, ticks;

  const choose = async () => {
    chosen = analyses.find(({ name }) => name === menu.value);
    fields = schemaFields(chosen.spec, "spec");
    ticks = [];
    // The parameters that its examples use are the ones that people usually set.
    const usual = new Set(chosen.spec.examples.flatMap(Object.keys));
    const some = (isUsual) => Object.entries(fields.elements).filter(([name]) => usual.has(name) === isUsual).map(([, element]) => element);
    const pickers = el("div");
    fill(details,
      el("p", {}, chosen.summary.replaceAll("`", "")),
      el("div", { class: "fields" }, some(true)),
      pickers,
      some(false).length > 0 && el("details", {}, el("summary", {}, "More parameters"), el("div", { class: "fields" }, some(false))));
    await addJobPickers(pickers, chosen, ticks);
  };
  const menu = select(analyses.map(({ name }) => [name, name]), { onchange: () => attempt({}, box, choose) });
  menu.value = sessionStorage.getItem("analysis") ?? "synergies";
  attempt({}, box, choose);
  return {
    element: el("section", {}, el("h2", {}, "2. Analysis"), el("div", { class: "fields" }, field("Analysis", menu)), box, details),
    takesFiles: () => chosen.inputs.data.sources.includes("file"),
    earlierJobs: () => ticks.filter(({ box }) => box.checked).map(({ input }) => input),
    spec() {
      sessionStorage.setItem("analysis", chosen.name);
      return { analysis: chosen.name, ...fields.read() };
    },
  };
}

async function addJobPickers(parent, analysis, ticks) {
  for (const [role, takes] of Object.entries(analysis.inputs)) {
    const kinds = takes.sources.filter((source) => source !== "file");
    const pages = await Promise.all(kinds.map((kind) => json(`jobs?status=succeeded&limit=100&analysis=${kind}`)));
    const jobs = pages.flatMap((page) => page.items);
    if (!kinds.length || (!jobs.length && !takes.least)) continue;
    const rows = jobs.map((job) => {
      const box = el("input", { type: "checkbox" });
      ticks.push({ box, input: { job: job.id, role } });
      return row([el("label", {}, box, " ", filesOf(job)), job.spec.analysis, when(job), labelsOf(job)]);
    });
    const count = takes.least === takes.most ? takes.most : takes.least ? `${takes.least} or more` : `optional, up to ${takes.most}`;
    parent.append(el("details", { open: takes.least > 0 },
      el("summary", {}, `${role === "data" ? "Earlier jobs to analyse" : "Reference"} (${count})`),
      jobs.length
        ? el("div", { class: "scroll short" }, table(["Input", "Analysis", "Time", "Labels"], el("tbody", {}, rows)))
        : el("p", {}, `Run ${kinds.join(" or ")} first.`)));
  }
}

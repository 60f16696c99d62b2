// One job: its progress, then its report and downloads.

import { follow, json, made, unfinished } from "./api.js";
import { attempt, button, el, fill, heading, problemBox, warnings } from "./dom.js";
import { eraseIfConfirmed, filesOf, labelsOf, statusOf, when } from "./job-facts.js";

export async function jobPage(page, signal, id) {
  const job = await json(`jobs/${id}`, { signal });
  const box = problemBox();
  const status = el("span", { role: "status" });
  const actions = el("div");
  const report = el("div");
  const erase = async () => (await eraseIfConfirmed(job)) && (location.hash = "#/jobs");
  fill(page,
    heading(`${job.spec.analysis}: ${filesOf(job)}`),
    el("section", {},
      el("div", { class: "row" }, status, el("span", {}, when(job)), el("span", {}, labelsOf(job)), el("span", { class: "hint" }, job.id),
        sessionStorage.getItem("submitted") === id && el("a", { href: "#/again" }, "Change and run again"),
        button("Erase", box, erase, { class: "quiet danger" })),
      box, actions),
    report);

  attempt({}, box, async () => {
    const bar = el("progress", { max: 1, "aria-label": "Progress" });
    if (unfinished(job)) fill(actions, bar, button("Cancel", box, () => json(`jobs/${id}/cancel`, { method: "POST" })));
    const show = (now) => {
      if (status.textContent !== now.status) fill(status, statusOf(now));
      bar.value = now.progress;
    };
    const ended = await follow(job, { show, signal });
    show(ended);
    if (ended.status !== "succeeded") {
      fill(actions, ended.error && el("p", { class: "problem", role: "alert" }, ended.error.detail), warnings(ended.warnings));
      return;
    }
    fill(actions, el("div", { class: "row" }, "Download:", downloads(ended, box)));
    fill(report, "Drawing the report…");
    try {
      fill(report, frame(await (await made(`jobs/${id}/report`, { signal })).text()));
    } catch (error) {
      fill(report);
      throw error;
    }
  });
}

function downloads(job, box) {
  const stored = [...job.conversions, ...job.artifacts].map(({ name }) => [name, `artifacts/${name}`]);
  const reports = job.artifacts_expired ? [] : [["report.pdf", "report?format=pdf"], ["report.html", "report"]];
  return [...reports, ["job.json", ""], ...stored].map(([name, route]) =>
    button(name, box, async () => {
      const href = URL.createObjectURL(await (await made(`jobs/${job.id}${route && "/"}${route}`)).blob());
      el("a", { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    }));
}

// The sandbox runs no script. It shares our origin only so that we can fit its height.
function frame(html) {
  const element = el("iframe", { title: "Report", sandbox: "allow-same-origin", srcdoc: html });
  element.onload = () => {
    const root = element.contentDocument.documentElement;
    new ResizeObserver(() => (element.style.height = `${root.offsetHeight + 4}px`)).observe(root);
  };
  return element;
}

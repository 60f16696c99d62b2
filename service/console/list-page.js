// Earlier jobs, newest first.

import { json } from "./api.js";
import { attempt, button, el, field, fill, heading, problemBox, row, select, table } from "./dom.js";
import { eraseIfConfirmed, filesOf, labelsOf, parseLabels, statusOf, when } from "./job-facts.js";

const STATUSES = ["succeeded", "failed", "running", "queued", "cancelled"];
const anyOf = (names) => select([["", "any"], ...names.map((name) => [name, name])]);

export async function listPage(page, signal) {
  const analysis = anyOf((await json("analyses", { signal })).items.map(({ name }) => name));
  const status = anyOf(STATUSES);
  const labels = el("input", { placeholder: "patient: p17" });
  const find = el("button", {}, "Find");
  const box = problemBox();
  const body = el("tbody");
  const count = el("p", { class: "hint", role: "status" });
  let query, cursor;

  const jobRow = (job) => {
    const erase = async () => {
      if (!(await eraseIfConfirmed(job))) return;
      line.remove();
      showCount();
      find.focus();
    };
    const line = row([
      el("a", { href: `#/jobs/${job.id}` }, filesOf(job)), job.spec.analysis, when(job), labelsOf(job), statusOf(job),
      button("Erase", box, erase, { class: "quiet danger", "aria-label": `Erase ${filesOf(job)}` }),
    ]);
    return line;
  };
  const showCount = () => fill(count, body.rows.length ? `${body.rows.length} shown` : "No jobs.");
  const loadMore = async () => {
    if (cursor) query.set("cursor", cursor);
    const found = await json(`jobs?${query}`, { signal });
    body.append(...found.items.map(jobRow));
    cursor = found.next;
    more.hidden = !cursor;
    showCount();
  };
  const search = async () => {
    const filters = [["analysis", analysis.value], ["status", status.value]].filter(([, value]) => value);
    query = new URLSearchParams([...filters, ...Object.entries(parseLabels(labels.value)).map((pair) => ["label", pair.join(":")])]);
    cursor = null;
    fill(body);
    await loadMore();
  };
  const more = button("Show more", box, loadMore, { hidden: true });

  await search();
  fill(page,
    heading("Earlier jobs"),
    el("section", {},
      el("form", { class: "row ends", onsubmit: (event) => (event.preventDefault(), attempt(find, box, search)) },
        field("Analysis", analysis), field("Status", status), field("Labels", labels), find),
      box,
      el("div", { class: "scroll" }, table(["Input", "Analysis", "Time", "Labels", "Status", el("span", { class: "unseen" }, "Actions")], body)),
      count, more));
}

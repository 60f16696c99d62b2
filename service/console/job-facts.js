// How a job is named and erased, wherever it is shown.

import { call } from "./api.js";
import { el } from "./dom.js";

export const when = (job) => new Date(job.measured_at ?? job.created_at).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
export const labelsOf = (job) => Object.entries(job.labels).map((pair) => pair.join(": ")).join(", ");
export const statusOf = (job) => el("span", { class: `status ${job.status}` }, job.status);

export function filesOf(job) {
  const data = job.inputs.filter((input) => input.role === "data");
  const names = data.filter((input) => input.signal).map((input) => input.name ?? "an upload");
  if (!names.length) return `${data.length} earlier job${data.length === 1 ? "" : "s"}`;
  return names.length > 3 ? `${names[0]} and ${names.length - 1} more` : names.join(", ");
}

export function parseLabels(text) {
  const pairs = text.split(",").filter((part) => part.trim()).map((part) => {
    const match = part.match(/^([^:]+):(.*)$/);
    if (!match) throw new Error(`Write the label “${part.trim()}” as name: value.`);
    return [match[1].trim(), match[2].trim()];
  });
  return Object.fromEntries(pairs);
}

export async function eraseIfConfirmed(job) {
  if (!confirm(`Erase the ${job.spec.analysis} job on ${filesOf(job)}, with its results? This cannot be undone.`)) return false;
  await call(`jobs/${job.id}`, { method: "DELETE" });
  return true;
}

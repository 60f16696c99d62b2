// One chosen file: its role, what was read from it, its channels and its reading options.

import { analyze, call, follow } from "./api.js";
import { attempt, button, el, fill, problemBox, row, select, table, warnings } from "./dom.js";
import { schemaFields } from "./schema-form.js";

const ROLES = [["data", "Recording"], ["events", "Events"], ["confounds", "Confounds"], ["sidecar", "Sidecar"], ["mask", "Mask"]];
const MOST_CHANNELS_SHOWN = 512;
const number = (value) => (value === null ? "" : String(Number(value.toPrecision(7))));
const rough = (value) => String(Number(value.toPrecision(3)));

const likelyRole = (name) =>
  /event|cycles/i.test(name) ? "events" : /confound/i.test(name) ? "confounds" : /_bold\.json$/i.test(name) ? "sidecar" : /mask/i.test(name) ? "mask" : "data";

export class FileCard {
  #boxes = [];
  #latest = 0;

  constructor(file, optionsSchema, remove) {
    this.file = file;
    this.options = schemaFields(optionsSchema, "options");
    this.box = problemBox();
    this.found = el("div", { role: "status" });
    this.channels = el("div");
    this.role = select(ROLES, { "aria-label": `Role of ${file.name}`, onchange: () => this.inspect() });
    this.role.value = likelyRole(file.name);
    this.settings = el("details", {},
      el("summary", {}, "Reading options"),
      el("div", { class: "fields" }, Object.values(this.options.elements)),
      button("Read again", this.box, () => this.inspect()));
    this.element = el("div", { class: "file" },
      el("div", { class: "row" },
        el("h3", {}, file.name), this.role,
        button("Remove", this.box, remove, { "aria-label": `Remove ${file.name}` })),
      this.box, this.found, this.channels, this.settings);
    this.inspect();
  }

  input() {
    const chosen = this.#boxes.filter((box) => box.checked).map((box) => box.value);
    // Until the user changes a box, the analysis picks the channels that suit it.
    const channels = this.#boxes.some((box) => box.checked !== box.defaultChecked) ? { channels: chosen } : {};
    if (channels.channels?.length === 0) throw new Error(`Choose a channel of ${this.file.name}.`);
    return { file: this.file, role: this.role.value, ...this.options.read(), ...channels };
  }

  async inspect() {
    const turn = ++this.#latest;
    this.#boxes = [];
    fill(this.channels);
    fill(this.box);
    if (this.role.value !== "data") {
      fill(this.found, el("p", { class: "hint" }, this.role.value === "mask" ? "Serves the whole job." : "Belongs to the recording above it."));
      return;
    }
    fill(this.found, "Reading…");
    await attempt({}, this.box, async () => {
      try {
        const job = await follow(await analyze({ analysis: "inspect" }, [this.input()], { wait: 10 }));
        await call(`jobs/${job.id}`, { method: "DELETE" }); // a look leaves nothing on the server
        if (turn !== this.#latest) return;
        if (job.error) throw new Error(job.error.detail);
        this.#show(job.result, job.warnings);
      } catch (error) {
        fill(this.found);
        this.settings.open = true;
        throw error;
      }
    });
  }

  #show(found, notices) {
    const facts = [
      `Format: ${found.format}`,
      `${found.channel_count.toLocaleString()} channels`,
      `${found.samples.toLocaleString()} samples`,
      found.rate_hz ? `${number(found.rate_hz)} Hz` : found.channels.some((c) => c.rate_hz) ? "several rates" : "no sampling rate stated",
      found.duration_s && `${rough(found.duration_s)} s`,
      found.event_count && `${found.event_count} events`,
    ];
    fill(this.found,
      el("p", {}, facts.filter(Boolean).join(" · ")),
      found.skipped.length > 0 && el("p", { class: "hint" }, `Skipped: ${found.skipped.join("; ")}`),
      warnings(notices));
    if (found.channel_count > Math.min(MOST_CHANNELS_SHOWN, found.channels.length)) return;

    this.#boxes = found.channels.map(({ name, kind }) => el("input", { type: "checkbox", checked: kind !== "force_plate", value: name }));
    const rows = found.channels.map((channel, index) => row([
      el("label", {}, this.#boxes[index], " ", channel.name),
      channel.unit,
      number(channel.rate_hz),
      channel.minimum === null ? "empty" : `${rough(channel.minimum)} to ${rough(channel.maximum)}`,
      [channel.kind?.replace("_", " "), channel.missing && `${channel.missing} missing`].filter(Boolean).join(", "),
    ]));
    const tick = (checked) => () => this.#boxes.forEach((box) => (box.checked = checked));
    fill(this.channels,
      el("div", { class: "row" },
        button("All", this.box, tick(true)), button("None", this.box, tick(false)),
        el("span", { class: "hint" }, "Unless you change these, the analysis picks the channels that suit it.")),
      el("div", { class: "scroll short" }, table(["Channel", "Unit", "Rate (Hz)", "Range", "Note"], el("tbody", {}, rows))));
  }
}

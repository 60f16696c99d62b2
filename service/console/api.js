// The public API. The key lives only as long as this tab.

export class Problem extends Error {
  constructor(document) {
    super(document.detail);
    this.status = document.status;
    this.errors = document.errors ?? [];
  }
}

export const key = {
  get: () => sessionStorage.getItem("key"),
  set: (text) => sessionStorage.setItem("key", text),
  forget: () => sessionStorage.removeItem("key"),
};

export async function call(path, { method = "GET", wait, ...options } = {}) {
  const headers = { Authorization: `Bearer ${key.get()}`, ...(wait && { Prefer: `wait=${wait}` }) };
  const answer = await fetch(`v1/${path}`, { method, headers, ...options }).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new Problem({ status: 503, detail: "The service does not answer. Try again." });
  });
  if (answer.ok) return answer;
  const fallback = { status: answer.status, detail: `The service answered ${answer.status}.` };
  throw new Problem(await answer.json().catch(() => fallback));
}

export const json = async (path, options) => (await call(path, options)).json();
export const unfinished = (job) => ["queued", "running"].includes(job.status);
export const pause = (seconds) => new Promise((wake) => setTimeout(wake, seconds * 1000));

// Each input has a `file` or a `job`, and its role and reading options.
export function analyze(spec, inputs, { labels = {}, ...options } = {}) {
  const body = new FormData();
  body.set("spec", JSON.stringify(spec));
  body.set("labels", JSON.stringify(labels));
  body.set("inputs", JSON.stringify(inputs.map(({ file, ...entry }) => entry)));
  for (const { file } of inputs) if (file) body.append("data", file);
  return json("analyze", { method: "POST", body, ...options });
}

// Polls until the job ends, through outages, since the job itself is safe.
export async function follow(job, { show = () => {}, signal } = {}) {
  while (unfinished(job)) {
    show(job);
    try {
      job = await json(`jobs/${job.id}`, { wait: 0.5, signal });
    } catch (error) {
      if (!(error.status >= 429)) throw error;
      await pause(2);
    }
  }
  return job;
}

// A report or a conversion, which a worker may still be making.
export async function made(path, options) {
  for (;;) {
    const answer = await call(path, options);
    if (answer.status !== 202) return answer;
    await pause(1);
  }
}

// Calls to the service. A failure is shown at the top of the page, and thrown.

export const find = (selector) => document.querySelector(selector);
export const pause = (seconds) => new Promise((done) => setTimeout(done, 1000 * seconds));

export async function request(path, method = "GET", body = undefined) {
  const failure = find("#failure");
  try {
    const headers = { "Content-Type": "application/json" };
    const reply = await fetch(path, { method, headers, body: JSON.stringify(body), keepalive: method !== "GET" });
    if (reply.status === 401 && method === "GET") location.reload();
    if (!reply.ok) throw new Error((await reply.json()).detail);
    if (method !== "GET" || failure.dataset.path === path) failure.hidden = true;
    return reply;
  } catch (error) {
    const why = error instanceof TypeError ? "the service does not answer" : error.message;
    Object.assign(failure, { textContent: `${method === "GET" ? "Failed" : "Not saved"}: ${why}.`, hidden: false });
    failure.dataset.path = path;
    throw Object.assign(error, { shown: true });
  }
}

export const read = async (path) => (await request(path)).json();

// Runs a job again and again while the page is in sight, whatever becomes of each run.
export async function repeat(seconds, job) {
  for (;;) {
    if (!document.hidden) await job().catch(() => pause(1));
    await pause(seconds);
  }
}

addEventListener("unhandledrejection", (rejection) => rejection.reason?.shown && rejection.preventDefault());

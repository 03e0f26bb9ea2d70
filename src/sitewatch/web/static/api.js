// Calls to the service. A failure is shown at the foot of the window, and thrown.

export const find = (selector, within = document) => within.querySelector(selector);
export const findAll = (selector, within = document) => [...within.querySelectorAll(selector)];
export const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
export const pause = (seconds) => new Promise((done) => setTimeout(done, 1000 * seconds));

const SAVE_SECONDS = 15;

export function complain(text) {
  Object.assign(find("#failure"), { textContent: text, hidden: !text });
}

async function causeOf(reply) {
  if (reply.status === 401) return "your login has run out; log in again";
  const { detail } = await reply.json().catch(() => ({}));
  return detail ?? `the service cannot be reached (${reply.status})`; // The answer is a proxy's own.
}

// Gives the reply, or throws an error whose message is a plain cause.
export async function send(path, { method = "GET", body, seconds = SAVE_SECONDS } = {}) {
  const options = { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(path, { ...options, signal: AbortSignal.timeout(1000 * seconds) }).catch(() => null);
  if (reply?.ok) return reply;
  const cause = reply ? await causeOf(reply) : "the service does not answer";
  throw Object.assign(new Error(cause), { status: reply?.status, retryAfter: Number(reply?.headers.get("Retry-After")), handled: true });
}

// As `send`, and shows any failure. `reworded` may put its cause in the words of a form.
export async function request(path, method = "GET", body, { seconds, reworded = (cause) => cause } = {}) {
  try {
    const reply = await send(path, { method, body, seconds });
    if (method !== "GET") complain("");
    return reply;
  } catch (error) {
    const opening = method === "GET" || path.includes("trial") ? "Failed" : error.status ? "Not saved" : "Perhaps not saved";
    complain(`${opening}: ${reworded(error.message)}.`);
    throw error;
  }
}

// For what is asked again and again. The page says in one place that the service does not answer.
export const poll = async (path) => (await send(path, { seconds: 4 })).json();

// Runs a job again and again while the page is in sight, whatever becomes of each run.
export async function repeat(seconds, job) {
  for (;;) {
    if (!document.hidden) await job().catch(() => pause(1));
    await pause(seconds);
  }
}

addEventListener("unhandledrejection", (rejection) => rejection.reason?.handled && rejection.preventDefault());

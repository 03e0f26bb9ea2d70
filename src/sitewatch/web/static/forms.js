// Forms and buttons that say which call they make, as in data-call="PUT /api/pauses".
import { find, findAll, request } from "./api.js";

// Gives a form's values as JSON. Empty fields are left out, and a name such as "clip.before" is nested.
export function valuesOf(form, submitter) {
  const values = {};
  for (const field of form.elements) {
    if (!field.name || (field.matches("button") && field !== submitter)) continue;
    const [name, inner] = field.name.split(".");
    if ("listed" in field.dataset) {
      if (field.checked) (values[name] ??= []).push(field.value);
    } else if (field.type === "checkbox") {
      values[name] = field.checked;
    } else if (field.value !== "") {
      values[name] = inner ? { ...values[name], [inner]: field.value } : field.value;
    }
  }
  return values;
}

// Puts the label of the field at fault in place of its key, as in "rules.0.hours: ...", and goes to that field.
export function inWordsOf(form, fieldAt = (key) => form.elements[key]) {
  for (const field of findAll("[aria-invalid]", form)) field.removeAttribute("aria-invalid");
  return (cause) => {
    for (const match of cause.matchAll(/(?:^|[:;] )([a-z_]+(?:\.\w+)*)(?=: )/g)) {
      const field = fieldAt(match[1]);
      const label = field?.labels?.[0];
      if (!label) continue;
      field.closest("details")?.setAttribute("open", "");
      field.setAttribute("aria-invalid", "true");
      field.focus();
      return label.firstChild.textContent.trim() + cause.slice(match.index + match[0].length).replace(/; [\w.]+: .*/, "");
    }
    return cause;
  };
}

// Keeps a button from being pressed again while its job runs.
export async function whileDisabled(button, job) {
  button.disabled = true;
  try {
    return await job();
  } finally {
    button.disabled = false;
  }
}

async function call(element, button, body) {
  const { call, confirm: question, then, done } = element.dataset;
  if (question && !confirm(question)) return;
  const [method, path] = call.split(" ");
  const options = { seconds: 45, reworded: body && inWordsOf(element) };
  const reply = await whileDisabled(button, () => request(path, method, body, options));
  const { secret } = await reply.json().catch(() => ({}));
  if (secret) {
    find("#secret code").textContent = secret;
    find("#secret").showModal();
    await new Promise((closed) => (find("#secret").onclose = closed));
  }
  if (done) button.textContent = done;
  else if (then) location.assign(then);
  else location.reload();
}

for (const form of findAll("form[data-call]")) {
  form.onsubmit = (submission) => {
    submission.preventDefault();
    return call(form, submission.submitter, valuesOf(form, submission.submitter));
  };
}
for (const button of findAll("button[data-call]")) button.onclick = () => call(button, button);
for (const form of findAll("[data-submits-on-change]")) form.onchange = () => form.submit();

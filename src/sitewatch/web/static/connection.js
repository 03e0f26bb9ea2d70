// Trying a camera's connection, and saving it.
import { find, request } from "./api.js";
import { inWordsOf, valuesOf, whileDisabled } from "./forms.js";

const form = find("#connection");
const { id } = form.dataset;
const [image, blank, outcome] = ["img", "span", "p"].map((part) => find(`#trial ${part}`));

async function call(path, method) {
  const values = { ...valuesOf(form), ...(find("#no-small-stream")?.checked && { detect_source: "" }) };
  return (await request(path, method, values, { seconds: 60, reworded: inWordsOf(form) })).json();
}

async function tryIt() {
  [image.hidden, blank.hidden, blank.textContent, outcome.textContent] = [true, false, "Trying…", ""];
  const trials = await call(id ? `/api/cameras/${id}/trial` : "/api/camera-trials", "POST").finally(() => (blank.textContent = "No picture"));
  const names = { source: "The stream", detect_source: "The small stream" };
  outcome.textContent = trials.map((each) => `${names[each.stream]} ${each.works ? "works" : "gives no picture"}: ${each.outcome}.`).join("\n");
  if (trials[0].picture) [image.src, image.hidden, blank.hidden] = [trials[0].picture, false, true];
  outcome.scrollIntoView({ block: "center" });
}

async function save() {
  const camera = await call(id ? `/api/cameras/${id}` : "/api/cameras", id ? "PUT" : "POST");
  location.assign(`/cameras/${camera.id}`);
}

form.onsubmit = (submission) => {
  submission.preventDefault();
  return whileDisabled(submission.submitter, submission.submitter.id === "try" ? tryIt : save);
};

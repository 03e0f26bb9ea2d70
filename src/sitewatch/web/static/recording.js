// A camera's recording: it plays on from minute to minute, and a stretch of it can be held.
import { find, findAll, request } from "./api.js";
import { inWordsOf, valuesOf, whileDisabled } from "./forms.js";

const { at, until } = find("#recording").dataset;
const [video, form] = [find("video"), find("#stretch")];
const goTo = (seconds) => location.replace(`?${new URLSearchParams({ at: new Date(1000 * seconds).toISOString() })}`);
let choosing = false;

for (const button of findAll("[data-skip]")) button.onclick = () => goTo(Number(at) + Number(button.dataset.skip));
if (video) {
  video.onloadedmetadata = () => video.style.setProperty("--shape", video.videoWidth / video.videoHeight);
  video.onended = () => choosing || goTo(Number(until));
}

if (form) {
  form.addEventListener("focusin", () => (choosing = true));
  form.onsubmit = async (submission) => {
    submission.preventDefault();
    const hold = () => request(form.dataset.api, "POST", valuesOf(form), { seconds: 60, reworded: inWordsOf(form) });
    const events = await (await whileDisabled(submission.submitter, hold)).json();
    find("[role=status]", form).textContent = `It is on hold, as ${events.length === 1 ? "event" : "events"} ${events.map(({ id }) => id).join(", ")}.`;
    if (submission.submitter.id === "export") location.assign(`/api/export?${new URLSearchParams(events.map(({ id }) => ["id", id]))}`);
  };
}

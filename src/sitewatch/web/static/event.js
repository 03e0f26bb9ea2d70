// One event: its keys, its note, and the boxes over its clip.
import { find, read, repeat, request } from "./api.js";

const about = find("#event").dataset;
const [note, hold, saved, video, boxes] = ["#note", "#hold", "#saved", "video", "#boxes"].map(find);
const verdicts = document.querySelectorAll("[data-verdict]");
const pressed = (button) => button.getAttribute("aria-pressed") === "true";

let saving = Promise.resolve();
function save(changes) {
  saving = saving.catch(() => {}).then(async () => {
    const event = await (await request(about.api, "PATCH", changes)).json();
    for (const button of verdicts) button.setAttribute("aria-pressed", button.dataset.verdict === event.verdict);
    hold.setAttribute("aria-pressed", event.held);
    saved.textContent = event.verdict === "unreviewed" ? "Saved." : `Saved: ${event.verdict} by ${event.verdict_by}.`;
    if (changes.verdict !== "dismissed") return;
    for (const learned of await read(`/api/corrections?event_id=${event.id}`)) {
      saved.textContent += learned.confirmed_lost
        ? " Look-alikes will still be raised, since it is too like an event that was confirmed."
        : " This camera is now slower to raise look-alikes. You can undo that under Learning.";
    }
  });
}

let savedNote = note.value;
function saveNote() {
  if (note.value === savedNote) return;
  const before = savedNote;
  save({ note: (savedNote = note.value) });
  saving.catch(() => (savedNote = before));
}

for (const button of verdicts) {
  button.onclick = () => save({ verdict: pressed(button) ? "unreviewed" : button.dataset.verdict });
}
hold.onclick = () => save({ held: !pressed(hold) });
note.onblur = saveNote;
addEventListener("pagehide", saveNote);

addEventListener("keydown", (press) => {
  if (press.target === note) {
    if (press.key === "Escape" || (press.key === "Enter" && (press.ctrlKey || press.metaKey))) note.blur();
    return;
  }
  const control = find(`[data-key="${CSS.escape(press.key.toLowerCase())}"]`);
  if (!control || press.ctrlKey || press.metaKey || press.altKey || press.repeat) return;
  press.preventDefault();
  control === note ? note.focus() : control.click();
});

// An open event's clip comes a few seconds after it is raised, and grows to its full length when it ends.
if (about.open === "true") {
  repeat(2, async () => {
    const event = await read(about.api);
    const changed = !event.open || (event.clip_end && !about.clipEnd);
    const busy = document.activeElement === note || note.value !== savedNote || find("[name=blur]").checked;
    if (changed && !busy) saving.then(() => location.reload());
  });
}

if (boxes) {
  const { times, people } = await read(`${about.api}/frames`);
  const subjects = about.tracks.split(" ").map(Number);
  let shown = -1;
  (function mark() {
    const frame = Math.max(0, times.findLastIndex((time) => time <= video.currentTime + 0.002));
    if (frame !== shown) boxes.replaceChildren(...people[frame].filter(([id]) => id).map(rectangle));
    shown = frame;
    requestAnimationFrame(mark);
  })();

  function rectangle([id, x1, y1, x2, y2]) {
    const shape = document.createElementNS(boxes.namespaceURI, "path");
    shape.setAttribute("d", `M${x1} ${y1}H${x2}V${y2}H${x1}Z`);
    shape.classList.toggle("subject", subjects.includes(id));
    return shape;
  }
}

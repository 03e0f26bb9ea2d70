// One event: its verdict, hold and note. Nothing is said to be saved before it is, and nothing typed is lost.
import { complain, find, findAll, poll, repeat, request } from "./api.js";
import { judge } from "./verdicts.js";

const SETTLE_MILLISECONDS = 400; // The second half of a double click must not judge the queue's next event.
const about = find("#event").dataset;
const api = `/api/events/${about.id}`;
const [note, hold, status, together] = ["#note", "#hold", "#saved", "#together"].map((each) => find(each));
const buttons = findAll("[data-gives]");
const draftKey = `note ${about.account} ${about.id}`;
const openedAt = performance.now();
let verdict = about.verdict; // As this reviewer last knew it. Only their own verdicts bring it up to date.
let savedNote = note?.value;
let saving = Promise.resolve();
let waiting = 0;
let unsavedVerdict = false;

const noteIsSaved = () => !note || note.value === savedNote;
const say = (text) => (status.textContent = text);

// Saves run one after another. One that fails says so, and stops whatever was to follow it.
function inTurn(save) {
  waiting += 1;
  say("Saving…");
  saving = saving.catch(() => {}).then(save).finally(() => (waiting -= 1));
  saving.catch(() => say("Not saved."));
  return saving;
}

function show(event) {
  for (const button of buttons) button.setAttribute("aria-pressed", button.dataset.gives === event.verdict);
  hold.setAttribute("aria-pressed", event.held);
  const judged = event.verdict === "unreviewed" ? "Saved." : `Saved: ${event.verdict} by ${event.verdict_by}.`;
  say(unsavedVerdict ? "Your verdict is not saved." : noteIsSaved() ? judged : "The note is not saved yet.");
}

async function saveNote() {
  if (noteIsSaved()) return;
  const typed = note.value;
  const event = await (await request(api, "PATCH", { note: typed, seen_note: savedNote })).json();
  savedNote = event.note;
  if (event.note !== typed) complain("Someone else wrote a note meanwhile. Both are kept.");
  if (note.value === typed) note.value = event.note;
  else if (event.note !== typed) savedNote = typed; // More was typed meanwhile, so the next save must merge again.
  keepDraft();
  show(event);
}

function keepDraft() {
  if (noteIsSaved()) localStorage.removeItem(draftKey);
  else localStorage.setItem(draftKey, JSON.stringify({ text: note.value, seen: savedNote }));
}

async function give(wanted) {
  await saveNote();
  const others = together?.checked && wanted !== "unreviewed" ? together.value.split(" ") : [];
  const changes = [[about.id, verdict], ...others.map((id) => [id, "unreviewed"])];
  unsavedVerdict = true;
  const conflicts = await judge(changes.map(([id, seen_verdict]) => ({ id: Number(id), verdict: wanted, seen_verdict })));
  unsavedVerdict = false;
  if (about.next && !conflicts.length && wanted !== "unreviewed") return true;
  const event = await poll(api);
  verdict = event.verdict;
  show(event);
  if (conflicts.length && verdict !== wanted) return say(`${conflicts[0]}. Press again to overrule that.`);
  for (const learned of wanted === "dismissed" ? await poll(`/api/corrections?event_id=${about.id}`) : []) {
    status.textContent += learned.confirmed_lost
      ? " Look-alikes will still be raised, since it is too like an event that was confirmed."
      : " This camera is now slower to raise look-alikes. An admin can undo that under Learning.";
  }
}

if (note) {
  const draft = JSON.parse(localStorage.getItem(draftKey));
  if (draft && draft.text !== note.value) {
    [note.value, savedNote] = [draft.text, draft.seen];
    inTurn(saveNote);
  }
  note.oninput = () => (keepDraft(), say("The note is not saved yet."));
  note.onblur = () => noteIsSaved() || inTurn(saveNote);
  note.onkeydown = ({ key, ctrlKey, metaKey }) => {
    if (key === "Escape" || (key === "Enter" && (ctrlKey || metaKey))) note.blur();
  };
  hold.onclick = ({ detail }) => {
    const held = hold.getAttribute("aria-pressed") !== "true";
    if (detail < 2) inTurn(async () => show(await (await request(api, "PATCH", { held })).json()));
  };
  for (const button of buttons) {
    button.onclick = async ({ detail }) => {
      if (detail > 1 || (about.next && detail && performance.now() - openedAt < SETTLE_MILLISECONDS)) return;
      const wanted = button.dataset.gives === verdict ? "unreviewed" : button.dataset.gives;
      if ((await inTurn(() => give(wanted))) === true && noteIsSaved()) location.assign(about.next);
    };
  }
  for (const link of findAll("a[data-key]")) {
    link.onclick = async (click) => {
      if (!waiting && noteIsSaved()) return;
      click.preventDefault();
      await inTurn(saveNote);
      location.assign(link.href);
    };
  }
  addEventListener("beforeunload", (leaving) => (waiting || unsavedVerdict || !noteIsSaved()) && leaving.preventDefault());
}

if (about.next) localStorage.setItem("queue", about.id);

// An open event's clip is that of when the page was opened. The whole one is fetched when the event is over.
if (about.open === "true") {
  repeat(2, async () => {
    const event = await poll(api);
    const changed = !event.open || (event.clip_end && !find("video"));
    const busy = waiting || unsavedVerdict || document.activeElement === note || !noteIsSaved() || find("input:checked");
    if (changed && !busy) location.reload();
  });
}

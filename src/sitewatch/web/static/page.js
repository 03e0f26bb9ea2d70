// What every page has: its state kept up to date, keys, plain forms, and undoing a verdict.
import { find, findAll, make, poll, repeat } from "./api.js";
import "./forms.js";
import "./verdicts.js";

function showCamera(view, camera) {
  view.dataset.state = find(".badge", view).textContent = camera?.condition ?? "unknown";
  if (!find(".health", view)) return;
  const seeing = camera && camera.lag !== null && ["watching", "blind"].includes(camera.state);
  const figures = seeing ? [`${camera.people} in view`, `${camera.fps.toFixed(1)} fps`, `lag ${camera.lag.toFixed(1)} s`] : [];
  const paused = camera && [!camera.armed && "disarmed", camera.snoozed && "snoozed"];
  find(".health", view).textContent = [...(paused ?? []), ...figures, camera?.detail].filter(Boolean).join(" · ");
  const degraded = camera?.degraded ?? [];
  const sentences = degraded.map(({ cause, remedy }) => `${cause[0].toUpperCase()}${cause.slice(1)}. ${remedy}.`);
  find(".causes", view).replaceChildren(...sentences.map((textContent) => make("li", { textContent })));
  for (const button of findAll(".accept", view)) button.hidden = !degraded.some(({ name }) => name === "moved");
}

function banner({ level, text, link }) {
  const line = make("p", { className: `banner ${level}` });
  line.append(link ? make("a", { href: link, textContent: `${text}.` }) : `${text}.`);
  return line;
}

repeat(2, async () => {
  const status = await poll("/api/status").catch((error) => (error.status === 401 ? location.reload() : null));
  find("#silence").hidden = status !== null;
  for (const view of findAll("[data-camera]")) {
    showCamera(view, status?.cameras.find(({ id }) => id === Number(view.dataset.camera)));
  }
  if (!status) return;
  const banners = status.banners.map(banner);
  if (banners.map((line) => line.textContent).join("") !== find("#banners").textContent) find("#banners").replaceChildren(...banners);
  Object.assign(find("#unreviewed"), { textContent: status.unreviewed > 999 ? "999+" : status.unreviewed, hidden: !status.unreviewed });
});

export const isTyping = (target) => target.matches("textarea, select, input:not([type=checkbox])");

addEventListener("keydown", (press) => {
  if (press.key === "Escape") for (const menu of findAll(".menu[open]")) menu.open = false;
  if (isTyping(press.target) || press.ctrlKey || press.metaKey || press.altKey || press.repeat) return;
  const control = findAll(`[data-key="${CSS.escape(press.key.toLowerCase())}"]`).find((each) => each.checkVisibility());
  if (!control) return;
  press.preventDefault();
  control.matches("textarea") ? control.focus() : control.click();
});

addEventListener("click", ({ target }) => {
  for (const menu of findAll(".menu[open]")) menu.open = menu.contains(target);
});

// A strip of a timeline leads to the moment under the pointer.
for (const strip of findAll(".recorded")) {
  strip.onclick = ({ offsetX, detail }) => {
    const [since, until] = [strip.dataset.since, strip.dataset.until].map(Number);
    const at = new Date(1000 * (since + ((until - since) * offsetX) / strip.offsetWidth));
    if (detail) strip.search = new URLSearchParams({ at: at.toISOString() });
  };
}

const place = localStorage.getItem("queue");
if (place) find("#queue-link").search = new URLSearchParams({ at: place });

// Back must not show a page as it was before a verdict, or a filter that is not applied.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

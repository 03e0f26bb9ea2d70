// Live pictures and health. Each picture is one request, so any number of cameras share the browser's few connections.
import { read, repeat } from "./api.js";

const views = new Map([...document.querySelectorAll("[data-camera]")].map((view) => [Number(view.dataset.camera), view]));

for (const [id, view] of views) {
  const [image, frame, blank] = ["img", ".screen > div", ".screen > span"].map((part) => view.querySelector(part));
  const show = (visible) => ([frame.hidden, blank.hidden] = [!visible, visible]);
  image.onload = () => frame.style.setProperty("--shape", image.naturalWidth / image.naturalHeight);
  repeat(0.15, async () => {
    const { top, bottom } = view.getBoundingClientRect();
    if (bottom < 0 || top > innerHeight) return;
    const reply = await fetch(`/api/cameras/${id}/picture`).catch(() => null);
    show(Boolean(reply?.ok));
    if (!reply?.ok) throw new Error("no picture");
    const before = image.src;
    image.src = URL.createObjectURL(await reply.blob());
    URL.revokeObjectURL(before);
  });
}

repeat(2, async () => {
  for (const camera of await read("/api/cameras")) {
    const view = views.get(camera.id);
    if (!view) continue;
    const seeing = camera.lag !== null && ["watching", "blind"].includes(camera.state);
    const figures = seeing ? [`${camera.people} in view`, `${camera.fps.toFixed(1)} fps`, `lag ${camera.lag.toFixed(1)} s`] : [];
    view.dataset.state = view.querySelector(".badge").textContent = camera.state;
    view.querySelector(".health").textContent = [...figures, camera.detail].filter(Boolean).join(" · ");
  }
});

// Live pictures. Each is one request, so any number of cameras share the browser's few connections.
import { find, findAll, repeat, send } from "./api.js";

for (const view of findAll(".camera")) {
  const [image, frame, blank] = ["img", ".screen > div", ".screen > span"].map((part) => find(part, view));
  const show = (visible) => ([frame.hidden, blank.hidden] = [!visible, visible]);
  image.onload = () => {
    frame.style.setProperty("--shape", image.naturalWidth / image.naturalHeight);
    show(true);
  };
  repeat(0.15, async () => {
    const { top, bottom } = view.getBoundingClientRect();
    if (bottom < 0 || top > innerHeight) return;
    try {
      const picture = await (await send(`/api/cameras/${view.dataset.camera}/picture`, { seconds: 4 })).blob();
      URL.revokeObjectURL(image.src);
      image.src = URL.createObjectURL(picture);
    } catch (error) {
      show(false); // An old picture is never left to pass for live.
      throw error;
    }
  });
}

// The boxes over an event's clip.
import { find, request } from "./api.js";

const [video, boxes] = ["video", "#boxes"].map((each) => find(each));
const about = find("#event").dataset;
const subjects = about.tracks.split(" ").map(Number);

function rectangle([id, x1, y1, x2, y2]) {
  const shape = document.createElementNS(boxes.namespaceURI, "path");
  shape.setAttribute("d", `M${x1} ${y1}H${x2}V${y2}H${x1}Z`);
  shape.classList.toggle("subject", subjects.includes(id));
  return shape;
}

if (boxes) {
  const { times, people } = await (await request(about.frames)).json();
  let shown = -1;
  (function mark() {
    const frame = Math.max(0, times.findLastIndex((time) => time <= video.currentTime + 0.002));
    if (frame !== shown && video.readyState > 1) {
      boxes.replaceChildren(...people[frame].filter(([id]) => id).map(rectangle));
      shown = frame;
    }
    requestAnimationFrame(mark);
  })();
}

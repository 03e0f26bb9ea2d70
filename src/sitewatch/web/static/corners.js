// A shape's corners over the live picture: added by clicking, and moved by dragging or with the arrow keys.
import { find, make } from "./api.js";

const SNAP = 0.015; // A corner this near an edge means the edge.
const NUDGE = 0.02;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STARTERS = [[0.3, 0.3], [0.7, 0.3], [0.7, 0.7], [0.3, 0.7]];
const [surface, handles] = [find("#surface"), find("#corners")];
const snapped = (share) => (share < SNAP ? 0 : share > 1 - SNAP ? 1 : Number(share.toFixed(4)));
let most = 0;
export let points = [];

function under({ clientX, clientY }) {
  const { left, top, width, height } = surface.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height].map(snapped);
}

function place() {
  find("polygon", surface).setAttribute("points", points.join(" "));
  points.forEach(([x, y], index) => Object.assign(handles.children[index].style, { left: `${100 * x}%`, top: `${100 * y}%` }));
}

function handle(_, index) {
  const button = make("button", { type: "button", ariaLabel: `Corner ${index + 1}` });
  const move = (point) => ((points[index] = point), place());
  button.onpointerdown = ({ pointerId }) => button.setPointerCapture(pointerId);
  button.onpointermove = (pointer) => button.hasPointerCapture(pointer.pointerId) && move(under(pointer));
  button.onkeydown = (press) => {
    if (press.key in ARROWS) move(points[index].map((share, axis) => snapped(share + NUDGE * ARROWS[press.key][axis])));
    else if (["Delete", "Backspace"].includes(press.key)) change(points.toSpliced(index, 1)).lastChild?.focus();
    else return;
    press.preventDefault();
  };
  return button;
}

function change(changed) {
  points = most ? changed.slice(-most) : [];
  handles.replaceChildren(...points.map(handle));
  place();
  return handles;
}

// Starts on a shape that may have so many corners. With none, editing ends.
export function edit(given, mostCorners) {
  most = mostCorners;
  surface.toggleAttribute("hidden", !most);
  change(given);
}

export const add = () => change([...points, STARTERS[points.length] ?? [0.5, 0.5]]).lastChild.focus();
export const undo = () => change(points.slice(0, -1));
surface.onclick = (click) => change([...points, under(click)]);

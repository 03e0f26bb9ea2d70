// Drawing a zone or a mask over the live picture.
import { find, request } from "./api.js";

const SNAP = 0.015; // A click this near an edge means the edge.
const [form, sheet] = ["#drawing", "#sheet"].map(find);
const fields = form.elements;
const points = [];

function show() {
  sheet.querySelector("polygon").setAttribute("points", points.join(" "));
  sheet.querySelector("path").setAttribute("d", points.map((point) => `M${point}h0`).join(""));
  fields.save.disabled = points.length < 3;
  fields.undo.disabled = !points.length;
  find("#rule").hidden = !fields.purpose.value;
}

sheet.onclick = ({ clientX, clientY }) => {
  const { left, top, width, height } = sheet.getBoundingClientRect();
  const snapped = (share) => (share < SNAP ? 0 : share > 1 - SNAP ? 1 : Number(share.toFixed(4)));
  points.push([(clientX - left) / width, (clientY - top) / height].map(snapped));
  show();
};
fields.undo.onclick = () => (points.pop(), show());
fields.purpose.onchange = show;

form.onsubmit = async (submission) => {
  submission.preventDefault();
  const purpose = fields.purpose.selectedOptions[0];
  const given = ["seconds", "hours", "cooldown"].map((name) => [name, fields[name].value.trim()]).filter(([, text]) => text);
  const rules = purpose.value ? [{ kind: purpose.value, ...Object.fromEntries(given) }] : [];
  await request(form.dataset.api, "POST", { kind: purpose.dataset.drawing ?? "zone", name: fields.title.value, points, rules });
  location.reload();
};

for (const button of document.querySelectorAll("[data-erase]")) {
  button.onclick = async () => {
    if (!confirm(`Remove ${button.parentElement.querySelector("strong").textContent}?`)) return;
    await request(`${form.dataset.api}/${button.dataset.erase}`, "DELETE");
    location.reload();
  };
}
show();

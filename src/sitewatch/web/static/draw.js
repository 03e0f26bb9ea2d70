// Drawing a zone, line, ignore area or mask over the live picture.
import { find, request } from "./api.js";

const SNAP = 0.015; // A click this near an edge means the edge.
const [form, surface] = ["#drawing", "#surface"].map(find);
const fields = form.elements;
const points = [];

const shape = () => fields.purpose.selectedOptions[0].dataset.drawing;

function showRuleForm() {
  const template = find(`template[data-kind="${CSS.escape(fields.purpose.value)}"]`);
  find("#rule").replaceChildren(...(template ? [template.content.cloneNode(true)] : []));
}

function show() {
  if (shape() === "line") points.splice(0, points.length - 2);
  surface.querySelector("polygon").setAttribute("points", points.join(" "));
  surface.querySelector("path").setAttribute("d", points.map((point) => `M${point}h0`).join(""));
  fields.save.disabled = points.length < (shape() === "line" ? 2 : 3);
  fields.undo.disabled = !points.length;
}

surface.onclick = ({ clientX, clientY }) => {
  const { left, top, width, height } = surface.getBoundingClientRect();
  const snapped = (share) => (share < SNAP ? 0 : share > 1 - SNAP ? 1 : Number(share.toFixed(4)));
  points.push([(clientX - left) / width, (clientY - top) / height].map(snapped));
  show();
};
fields.undo.onclick = () => (points.pop(), show());
fields.purpose.onchange = () => (showRuleForm(), show());

form.onsubmit = async (submission) => {
  submission.preventDefault();
  const inputs = [...form.querySelectorAll("[data-parameter]")];
  const given = inputs.map((input) => [input.dataset.parameter, input.value.trim()]).filter(([, text]) => text);
  const rules = fields.purpose.value ? [{ kind: fields.purpose.value, ...Object.fromEntries(given) }] : [];
  await request(form.dataset.api, "POST", { kind: shape(), name: fields.title.value, points, rules });
  location.reload();
};

for (const button of document.querySelectorAll("[data-erase]")) {
  button.onclick = async () => {
    if (!confirm(`Remove ${button.parentElement.querySelector("strong").textContent}?`)) return;
    await request(`${form.dataset.api}/${button.dataset.erase}`, "DELETE");
    location.reload();
  };
}
showRuleForm();
show();

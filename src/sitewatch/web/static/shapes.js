// Editing a camera's zones, lines, masks and ignore areas in place, each with any number of rules.
import { complain, find, findAll, request } from "./api.js";
import * as corners from "./corners.js";
import { inWordsOf, whileDisabled } from "./forms.js";
import { previewPhrase } from "./phrases.js";

const CORNERS = { picture: [0, 0], line: [2, 2], zone: [3, 100], ignore: [3, 100], mask: [3, 100] }; // Fewest and most.
const [form, list, rules] = ["#drawing", "#shapes", "#rules"].map((each) => find(each));
const api = `${find("#editor").dataset.api}/drawings`;
const placed = JSON.parse(find("#editor").dataset.placed);
const rows = findAll("[data-shape]").map((row) => ({ row, ...JSON.parse(row.dataset.shape) }));
const fields = form.elements;
let shape;

// Gives a rule its form. What the form does not show, such as an id, is kept.
function addRule(rule) {
  const template = find(`template[data-kind="${CSS.escape(rule.kind)}"]`);
  if (!template) return;
  const group = Object.assign(template.content.firstElementChild.cloneNode(true), { rule });
  for (const field of findAll("[data-parameter]", group)) field.value = [rule[field.dataset.parameter] ?? field.value].flat().join(", ");
  find(".quiet", group).onclick = () => group.remove();
  if (rule.kind === "phrase") previewPhrase(group, () => ruleIn(group));
  rules.append(group);
}

function ruleIn(group) {
  const given = findAll("[data-parameter]", group).map((field) => [field.dataset.parameter, field.value.trim() || undefined]);
  return { ...group.rule, ...Object.fromEntries(given) };
}

function open(chosen, heading) {
  shape = chosen;
  [form.hidden, list.hidden] = [!shape, Boolean(shape)];
  complain("");
  corners.edit(shape?.points ?? [], shape ? CORNERS[shape.kind][1] : 0);
  if (!shape) return;
  find("h2", form).textContent = heading;
  for (const part of findAll("[data-for]", form)) part.hidden = !part.dataset.for.split(" ").includes(shape.kind);
  for (const option of fields.kind.options) option.hidden = option.disabled = !placed[shape.kind].includes(option.value);
  fields.kind.value = placed[shape.kind][0] ?? "";
  Object.assign(fields.name, { value: shape.name, readOnly: Boolean(shape.fromFile) });
  Object.assign(fields.erase, { hidden: !shape.id || shape.kind === "picture", textContent: shape.fromFile ? "Put back" : "Remove" });
  rules.replaceChildren();
  shape.rules.forEach(addRule);
  (shape.kind === "picture" ? fields.kind : fields.name).focus({ preventScroll: true });
}

for (const each of rows) find("button", each.row)?.addEventListener("click", () => open(each, each.name));
for (const button of findAll("[data-new]")) {
  const kind = button.dataset.new;
  button.onclick = () => open({ kind, name: "", points: [], rules: placed[kind].slice(0, 1).map((kind) => ({ kind })) }, button.textContent);
}
fields.add.onclick = corners.add;
fields.undo.onclick = corners.undo;
fields.another.onclick = () => addRule({ kind: fields.kind.value });
fields.cancel.onclick = () => open(null);

fields.erase.onclick = async () => {
  if (!confirm(shape.fromFile ? `Put ${shape.name} back as the site file has it?` : `Remove ${shape.name}?`)) return;
  await request(`${api}/${shape.id}`, "DELETE");
  location.reload();
};

function fieldAt(key) {
  const [, index, parameter] = key.split(".");
  return parameter ? rules.children[index]?.querySelector(`[data-parameter="${parameter}"]`) : fields[key];
}

form.onsubmit = async (submission) => {
  submission.preventDefault();
  const { kind, id } = shape;
  const name = fields.name.value.trim();
  if (corners.points.length < CORNERS[kind][0]) return complain(`Not saved: click at least ${CORNERS[kind][0]} points on the picture.`);
  if (rows.some((each) => each !== shape && each.kind === kind && each.name === name)) return complain(`Not saved: another is called ${name}.`);
  const drawing = { kind, name, points: corners.points, rules: [...rules.children].map(ruleIn) };
  const options = { reworded: inWordsOf(form, fieldAt), seconds: 90 }; // New words take a while to encode.
  await whileDisabled(fields.save, () => request(id ? `${api}/${id}` : api, id ? "PUT" : "POST", drawing, options));
  location.reload();
};

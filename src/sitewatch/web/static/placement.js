// Shades the live picture by whether people have been large enough to judge there.
import { find, make, poll, repeat } from "./api.js";

const [toggle, cells] = [find("#show-placement"), find("#placement")];
toggle.onchange = () => (cells.hidden = find("#placement-key").hidden = !toggle.checked);

repeat(1, async () => {
  if (!toggle.checked) return;
  const rows = await poll(`${find("#editor").dataset.api}/placement`);
  cells.style.gridTemplateColumns = `repeat(${rows[0]?.length ?? 1}, 1fr)`;
  const shade = (share) => (share === null ? "" : share >= 0.5 ? "large" : "small");
  cells.replaceChildren(...rows.flat().map((share) => make("i", { className: shade(share) })));
});

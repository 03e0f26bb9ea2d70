// Applies a suggested threshold, and undoes a correction.
import { request } from "./api.js";

for (const button of document.querySelectorAll("[data-threshold]")) {
  const { camera, kind, threshold } = button.dataset;
  button.onclick = () => request("/api/corrections", "POST", { camera, kind, threshold: Number(threshold) }).then(() => location.reload());
}
for (const button of document.querySelectorAll("[data-undo]")) {
  button.onclick = () => request(`/api/corrections/${button.dataset.undo}`, "DELETE").then(() => location.reload());
}

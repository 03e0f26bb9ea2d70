// The list: filters, selecting several, and newer events, which are announced rather than pushed under the pointer.
import { complain, find, findAll, poll, repeat } from "./api.js";
import { isTyping } from "./page.js";
import { judge } from "./verdicts.js";

const [filters, news, bar, steps] = ["#filters", "#news", "#selection", "#first-steps"].map((each) => find(each));
const cards = findAll(".incident");
const picks = findAll(".pick input");

filters.onchange = ({ target }) => target.type !== "datetime-local" && filters.submit();
find("#show-more").onclick = ({ target }) => target.setAttribute("aria-expanded", !find("#more").toggleAttribute("hidden"));

if (steps) {
  steps.hidden = Boolean(localStorage.getItem("set up"));
  find("button", steps).onclick = () => ((steps.hidden = true), localStorage.setItem("set up", "yes"));
}

const selected = () =>
  cards
    .filter((card) => find(":checked", card))
    .flatMap((card) => card.dataset.verdicts.trim().split(" "))
    .map((pair) => ({ id: Number(pair.split(":")[0]), seen_verdict: pair.split(":")[1] }));

function showSelection() {
  const count = selected().length;
  bar.hidden = !count;
  find("strong", bar).textContent = count === 1 ? "1 event" : `${count} events`;
}

if (picks.length) {
  for (const pick of picks) pick.onchange = showSelection;
  find("#select-all").onclick = () => {
    const all = picks.every((pick) => pick.checked);
    for (const pick of picks) pick.checked = !all;
    showSelection();
  };
  for (const button of findAll("button", bar)) {
    button.onclick = async () => {
      const conflicts = await judge(selected().map((each) => ({ ...each, verdict: button.dataset.verdict })));
      if (conflicts.length) sessionStorage.setItem("conflicts", find("#failure").textContent);
      location.reload();
    };
  }
}
complain(sessionStorage.getItem("conflicts") ?? "");
sessionStorage.removeItem("conflicts");

addEventListener("keydown", ({ key, target, ctrlKey, metaKey }) => {
  if (isTyping(target) || ctrlKey || metaKey) return;
  const card = target.closest(".incident");
  const step = { j: 1, k: -1 }[key];
  if (step) cards[card ? cards.indexOf(card) + step : 0]?.querySelector(".cover").focus();
  if (key === "x" && card) find(".pick input", card)?.click();
});
const cameFrom = document.getElementById(location.hash.slice(1))?.closest(".incident");
addEventListener("pageshow", () => setTimeout(() => cameFrom?.querySelector(".cover").focus()));

repeat(3, async () => {
  const count = (await poll(news.dataset.api)) - Number(news.dataset.total);
  if (count > 0 && !cards.length && !isTyping(document.activeElement)) location.reload();
  news.textContent = count === 1 ? "1 new event" : `${count} new events`;
  news.hidden = count <= 0;
});

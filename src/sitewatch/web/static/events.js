// The list: filters apply as they are chosen, and newer events are announced rather than pushed under the pointer.
import { find, read, repeat } from "./api.js";

const filters = find("#filters");
const news = find("#news");

filters.addEventListener("change", ({ target }) => target.type !== "datetime-local" && filters.submit());

if (!new URLSearchParams(location.search).has("after")) {
  repeat(3, async () => {
    const { events } = await read(`/api/events${location.search}`);
    const count = events.filter((event) => event.id > Number(news.dataset.latest)).length;
    if (count && news.dataset.latest === "0") location.reload();
    news.textContent = count === 1 ? "1 new event" : `${count} new events`;
    news.hidden = !count;
  });
}

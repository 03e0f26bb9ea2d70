// Giving verdicts, and undoing the last. What can be undone outlives the move to the next page.
import { complain, find, request } from "./api.js";

const OFFER_SECONDS = 30;
const offer = find("#undo");

// Each change is { id, verdict, seen_verdict }. It says whether all were taken.
async function send(changes) {
  const { events, conflicts } = await (await request("/api/events", "PATCH", changes)).json();
  if (conflicts.length) complain(`Not changed: ${conflicts.join("; ")}.`);
  return { taken: changes.filter(({ id }) => events.some((event) => event.id === id)), conflicts };
}

export async function judge(changes) {
  const { taken, conflicts } = await send(changes);
  const changed = taken.filter((each) => each.verdict !== each.seen_verdict);
  if (changed.length) sessionStorage.setItem("undo", JSON.stringify({ changed, page: location.href, at: Date.now() }));
  showOffer();
  return conflicts;
}

function showOffer() {
  const last = JSON.parse(sessionStorage.getItem("undo"));
  const left = last ? last.at + 1000 * OFFER_SECONDS - Date.now() : 0;
  offer.hidden = left <= 0;
  if (offer.hidden) return;
  const { changed, page } = last;
  const what = changed.length === 1 ? `Event ${changed[0].id} is` : `${changed.length} events are`;
  find("span", offer).textContent = `${what} ${changed[0].verdict}.`;
  find("button", offer).onclick = async () => {
    const { conflicts } = await send(changed.map(({ id, verdict, seen_verdict }) => ({ id, verdict: seen_verdict, seen_verdict: verdict })));
    sessionStorage.removeItem("undo");
    offer.hidden = true;
    if (!conflicts.length) page === location.href ? location.reload() : location.assign(page);
  };
  setTimeout(showOffer, left + 1);
}

showOffer();

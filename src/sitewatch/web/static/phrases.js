// Shows what a rule in the user's own words would match and cost, whenever its words or its threshold change.
import { find, make, pause, send } from "./api.js";

const TRIAL_SECONDS = 180;
const percent = (share) => `${Math.max(1, Math.round(100 * share))}%`;

function card({ id, page, score, passes }) {
  const link = make("a", { className: `card hit ${passes ? "passes" : "soft"}`, href: page, target: "_blank" });
  link.append(make("img", { src: `/api/people/${id}/picture`, alt: "" }), `${score.toFixed(2)}${passes ? " passes" : ""}`);
  return link;
}

function summary({ matches, searched, threshold }) {
  if (!searched) return "No stored event shows a person yet, so there is nothing to try it on.";
  if (!matches.length) return "The closest people in stored events are too small for this rule to judge.";
  const passing = matches.filter(({ passes }) => passes).length;
  return `Of the ${matches.length} closest people in stored events, ${passing || "none"} would pass the threshold of ${threshold}.`;
}

// `ruleOf` gives the rule as the form has it at that moment.
export function previewPhrase(group, ruleOf) {
  const [status, matches, cost] = ["[role=status]", ".matches", ".cost"].map((each) => find(each, group));
  let latest = 0;

  async function tryIt() {
    const { text, unlike, threshold } = ruleOf();
    const turn = ++latest;
    matches.replaceChildren();
    cost.textContent = "";
    status.textContent = text ? "Trying it on stored events…" : "Say what to look for.";
    while (text && turn === latest && group.isConnected) {
      try {
        const reply = await send("/api/phrase-trials", { method: "POST", body: { text, unlike, threshold }, seconds: TRIAL_SECONDS });
        const trial = await reply.json();
        if (turn !== latest) return;
        status.textContent = summary(trial);
        matches.replaceChildren(...trial.matches.map(card));
        cost.textContent = `It costs about ${percent(trial.cores_for_a_person)} of a core for each person in view, and at most ${percent(trial.cores_at_most)}. Further phrases on this camera add almost nothing.`;
        return;
      } catch ({ message, retryAfter }) {
        if (turn === latest) status.textContent = `${message[0].toUpperCase()}${message.slice(1)}.`;
        if (!retryAfter) return;
        await pause(retryAfter);
      }
    }
  }

  find(".try", group).onclick = tryIt;
  group.addEventListener("change", ({ target }) => ["text", "unlike", "threshold"].includes(target.dataset.parameter) && tryIt());
}

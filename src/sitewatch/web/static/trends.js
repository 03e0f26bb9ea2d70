// The data set is fetched rather than linked, so that "there are no verdicts yet" is shown on the page.
import { find, make, request } from "./api.js";
import { whileDisabled } from "./forms.js";

const button = find("#dataset");
button.onclick = () =>
  whileDisabled(button, async () => {
    const zip = await (await request("/api/dataset", "GET", undefined, { seconds: 600 })).blob();
    make("a", { href: URL.createObjectURL(zip), download: "sitewatch-verdicts.zip" }).click();
  });

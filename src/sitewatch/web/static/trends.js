// The data set is fetched rather than linked, so that "there are no verdicts yet" is shown on the page.
import { find, request } from "./api.js";

const button = find("#dataset");
button.onclick = async () => {
  button.disabled = true;
  try {
    const zip = await (await request("/api/dataset")).blob();
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(zip), download: "sitewatch-verdicts.zip" }).click();
  } finally {
    button.disabled = false;
  }
};

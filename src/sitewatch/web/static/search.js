// While the text encoder is being fetched, the search is made again, so that the page shows how far that has come.
import { find, pause } from "./api.js";

if (find("#loading")) pause(2).then(() => location.reload());

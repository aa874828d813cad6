// The box that finds a user.

import { fill, find, make, userLink } from "./dom.js";
import { ask } from "./server.js";
import { addressOf } from "./view.js";

const TYPING_PAUSE_MS = 150;

const [box, matches] = [find("#search input"), find("#matches")];
let typing;

/** Lists the matches, and gives the best; or null if the search failed or was overtaken. */
async function search() {
  clearTimeout(typing);
  const text = box.value.trim();
  if (!text) return void fill(matches);
  const { users = [], handles, message } =
    await ask(`api/search?${new URLSearchParams({ text, limit: 8 })}`).catch((error) => error);
  if (text !== box.value.trim()) return null;
  fill(matches, users.map((user) => userLink(user, handles)),
    users.length === 0 && make("span.note", {}, message ? `The search failed: ${message}.` : "Nobody matches."));
  return message ? null : users[0] ?? text;
}

function endSearch() {
  box.value = "";
  fill(matches);
}

box.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(search, TYPING_PAUSE_MS);
});
find("#search").addEventListener("submit", async (event) => {
  event.preventDefault();
  const user = await search();
  if (!user) return;
  location.hash = addressOf(user);
  endSearch();
  box.blur(); // which puts a phone's keyboard away
});
matches.addEventListener("click", () => setTimeout(endSearch));

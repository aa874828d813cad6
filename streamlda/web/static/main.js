// Keeps the page up to date, and answers the reader's hands.

import { empty, fill, find, make } from "./dom.js";
import { drawOverview } from "./overview.js";
import { drawPerson } from "./person.js";
import { Answer, forgetDrawn } from "./redraw.js";
import "./search.js";
import { ask } from "./server.js";
import { showSource, showState } from "./status.js";
import { drawTopic } from "./topic.js";
import { address, setUsualUser, view } from "./view.js";

const REFRESH_MS = 1000;
const LATE_MS = 2500;

const controls = find("#question");
const topic = new Answer(find("#topic"), "panels/topic", drawTopic);
const person = new Answer(find("#portrait"), "panels/person", (box, answer) => {
  if (!answer.is_listed) setUsualUser(null); // the page's own choice may have said no since
  if (view().user) drawPerson(box, answer, view());
  else fill(box, empty("Loading…"));
});
let overview;
let isConnected = false;

function showChosen() {
  const { state, stats, checkpoint, popular } = overview;
  if (!view().user) setUsualUser(popular[0]);
  const { user, target, kind, horizon, text, linked, k, topic: number } = view();
  const [version, atOnce] = [`${state} ${checkpoint} ${stats.seq}`, state === "finished"];
  const question = { user, target, kind, horizon, text, linked: Boolean(linked), k: Number(k) || undefined };
  if (user) person.update(question, version, atOnce);
  else if (state === "starting") person.clear(empty("The engine is starting."));
  else person.clear(empty(stats.held.users ? "Search for a user." : "No users yet."));
  if (number) topic.update({ topic: Number(number) }, version, atOnce);
  else topic.clear();
}

function showControls() {
  const [chosen, select] = [view(), find("#kind")];
  const kinds = [...new Set([...(overview?.kinds ?? []), chosen.kind].filter(Boolean))];
  select.hidden = kinds.length === 0;
  fill(select, make("option", { value: "" }, "any link"), kinds.map((kind) => make("option", { value: kind }, kind)));
  for (const control of controls.querySelectorAll("[name]")) {
    if (control.type === "checkbox") control.checked = Boolean(chosen[control.name]);
    else control.value = chosen[control.name] ?? "";
  }
}

const canRedraw = () => overview && document.body.dataset.state !== "closed";

async function refresh() {
  const late = setTimeout(() => isConnected && showState("late", overview), LATE_MS);
  const answer = await ask(`panels/overview${find("#all-topics").checked ? "?all" : ""}`).catch((error) => error);
  clearTimeout(late);
  setTimeout(refresh, REFRESH_MS);
  const wasConnected = isConnected;
  isConnected = !(answer instanceof Error);
  find("#sign-in").hidden = answer.status !== 401;
  if (answer.status === 401) {
    find("#refusal").hidden = !answer.token || answer.token !== sessionStorage.getItem("token");
    return showState("locked");
  }
  if (!isConnected) return showState(overview?.state === "finished" ? "closed" : "disconnected", overview);
  overview = answer;
  if (!wasConnected) { // it may be another server now, with another model
    forgetDrawn();
    setUsualUser(null);
    person.clear();
    topic.clear();
    showControls();
    find("#token").value = "";
  }
  showState(overview.state, overview);
  showSource(overview);
  drawOverview(overview);
  if (!document.hidden || overview.state === "finished") showChosen();
}

function bringIntoView(element) {
  const { top } = element.getBoundingClientRect();
  if (top < 0 || top > innerHeight * 0.6) element.scrollIntoView({ block: "start" });
}

addEventListener("hashchange", ({ oldURL }) => {
  if (!canRedraw()) return;
  const [before, now] = [new URLSearchParams(new URL(oldURL).hash.slice(1)), view()];
  const hasChanged = (name) => (before.get(name) ?? "") !== (now[name] ?? "");
  showControls();
  forgetDrawn(); // every link carries the view
  drawOverview(overview);
  showChosen();
  if (now.topic && hasChanged("topic")) bringIntoView(find("#topics"));
  else if (hasChanged("user") && !hasChanged("topic")) bringIntoView(find("#portrait"));
});
addEventListener("resize", () => canRedraw() && drawOverview(overview));
controls.addEventListener("change", ({ target: { type, name, value, checked } }) => {
  location.hash = address({ [name]: type === "checkbox" ? checked : value.trim() });
});

find("#sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", find("#token").value.trim());
  find("#refusal").hidden = true;
});

const root = document.documentElement;
root.style.colorScheme = localStorage.getItem("theme") ?? "";
find("#theme").addEventListener("click", () => {
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.style.colorScheme = (root.style.colorScheme || usual) === "dark" ? "light" : "dark";
  localStorage.setItem("theme", root.style.colorScheme);
});

refresh();

// What the page says of the run, and of its own hold on the server.

import { counted, fill, find, make, moment } from "./dom.js";
import { show } from "./redraw.js";

const LABELS = {
  running: "live", catching_up: "catching up", saved: "saved model", finished: "Finished",
  closed: "Finished", late: "not answering", stale: "no checkpoint",
};

function notice(state, { reopen, progress } = {}) {
  const again = reopen
    ? ["To reopen this page, run ", make("code", {}, reopen), "."]
    : ["It kept no model. To come back to a run, give it ", make("code", {}, "--state DIR"),
      ", and afterwards run ", make("code", {}, "streamlda serve --state DIR"), "."];
  return {
    closed: ["The run has read its whole source, and its server has closed. These are the final figures. ", again],
    late: "The server is not answering. These figures may be out of date.",
    disconnected: ["The server cannot be reached, so these figures are out of date. The page keeps trying. ",
      typeof progress === "number" && reopen && again],
    stuck: "The stream has been held up for over 30 seconds, by its source, the engine or its sink.",
    stale: "The checkpoint that was served has gone, and no other can be read.",
  }[state];
}

export function showState(state, overview) {
  document.body.dataset.state = state;
  show(find("#state"), state, (box) => fill(box, LABELS[state] ?? state));
  show(find("#notice"), state, (box) => fill(box, notice(state, overview)));
  for (const controls of document.querySelectorAll("main fieldset")) controls.disabled = state === "closed";
  if (state === "closed") for (const link of document.querySelectorAll("main a")) link.removeAttribute("href");
}

function ago(seconds) {
  const [unit, size] = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, size]) => seconds >= size) ?? [];
  return unit ? `${counted(Math.floor(seconds / size), unit)} ago` : "under a minute ago";
}

export function showSource({ source, checkpoint, checkpoint_age, checkpoints_behind, stats }) {
  const parts = [
    source && `Source: ${source}`,
    checkpoint && `${checkpoint}, written ${ago(checkpoint_age)}`,
    checkpoints_behind > 0 && `${counted(checkpoints_behind, "checkpoint")} behind`,
  ];
  show(find("#source"), parts.filter(Boolean).join(" · "), fill);
  show(find("#reached"), stats.time ? `Events up to ${moment(stats.time)} UTC` : "", fill);
}

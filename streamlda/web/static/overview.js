// The panels about the whole stream.

import { lineChart, sparkline } from "./charts.js";
import {
  compact, counted, empty, fill, find, finePercent, make, percent, rough, tint, userLink, whole,
  wordList,
} from "./dom.js";
import { show } from "./redraw.js";
import { address } from "./view.js";

const VERDICTS = { better: ["Better", "than"], worse: ["Worse", "than"], close: ["Too close to call", "against"] };

export function drawOverview(overview) {
  const { state, stats, rejects, quality, pulses, lag, progress, topics, surprises, popular, handles } = overview;
  const width = innerWidth; // charts are drawn to fit
  const none = state === "starting" && "The engine is starting.";
  document.body.classList.toggle("at-rest", rejects === null);
  show(find("#counters"), { stats, rejects }, drawCounters);
  show(find("#quality"), { ...quality, isOver: state === "finished", width }, drawQuality);
  show(find("#flow"), { pulses, lag, progress, isOver: state === "finished", width }, drawFlow);
  show(find("#topic-list"), { topics, none }, drawTopics);
  show(find("#topic-count"), `show all ${overview.topic_count}`, fill);
  show(find("#surprises ol"), { surprises, handles, none }, drawSurprises);
  show(find("#popular"), popular.slice(0, 3), (box, users) =>
    fill(box, users.length > 0 && "Popular now", users.map((user) => userLink(user, handles))));
}

function drawCounters(box, { stats, rejects }) {
  const counters = [
    ["events", whole(stats.seq)],
    ["users", whole(stats.held.users)],
    ["ties", whole(stats.held.ties)],
    ["words", whole(stats.held.words)],
    rejects !== null && ["rejected", whole(rejects)],
    ["in memory", `${whole(stats.memory_bytes / 1e6)} MB`],
  ];
  fill(box, counters.filter(Boolean).map(([name, value]) =>
    make("div", {}, make("dt", {}, name), make("dd", {}, value))));
}

const figure = (tone, value, caption, detail) =>
  make(`div.figure.${tone}`, {}, make("strong", {}, value), " ", make("span", {}, caption, " ", make("small", {}, detail)));

function drawQuality(box, { links, needed, isOver, verdict, lift, ours, theirs, rival, history }) {
  const [headline, chart] = [box.querySelector(".headline"), box.querySelector(".chart")];
  if (needed) {
    fill(headline, figure("close", `${links} of ${needed}`, "first-time links tested",
      isOver ? "too few for a figure" : `the first figure comes at ${needed}`));
    return fill(chart);
  }
  const [word, joint] = VERDICTS[verdict];
  const margin = lift.margin === null ? "" : ` (± ${rough(lift.margin)})`;
  const row = (series, name, method) => make(`tr.${series}`, {},
    make("th", {}, name),
    make("td", {}, method.mrr.value.toFixed(3)),
    make("td", {}, percent(method.hits_at_k.value)));
  fill(headline,
    figure(verdict, word, `${joint} suggesting ${rival}`,
      `${rough(lift.value)}${margin} times the score of this best rule of thumb, on ${counted(links, "link")}`),
    make("table.legend", {},
      make("tr", {}, make("td"), make("td", { title: "Mean reciprocal rank" }, "score"), make("td", {}, "in top 10")),
      row("ours", "streamlda", ours),
      row("theirs", "the rule", theirs)));
  lineChart(chart, {
    label: "Mean reciprocal rank over the run, beside that rule's",
    xs: history.map(([seq]) => seq),
    series: [
      { name: "ours", values: history.map(([, mrr]) => mrr) },
      { name: "theirs", values: history.map(([, , mrr]) => mrr) },
    ],
    formatX: (seq) => `${compact(seq)} events`,
    formatY: compact,
  });
}

function backlog(lag, progress) {
  if (progress !== null) return figure("lag", `${Math.ceil(100 * (1 - progress))}%`, "left to read", "in the source");
  if (lag !== null) return figure("lag", compact(lag), "waiting", "in the source");
  return make("small", {}, "This source does not report its lag.");
}

function drawFlow(box, { pulses, lag, progress, isOver }) {
  const xs = pulses.map(({ time }) => time);
  const clock = (time) => new Date(time * 1000).toLocaleTimeString([], { hour12: false });
  fill(box.querySelector(".headline"), isOver
    ? figure("rate", "All read", "the source has ended")
    : [figure("rate", whole(pulses.at(-1)?.rate ?? 0), "events", "a second"), backlog(lag, progress)]);
  box.querySelector(".chart.lag").hidden = lag === null;
  for (const [name, label] of [["rate", "Events a second"], ["lag", "Records waiting"]]) {
    const lowest = name === "lag" || lag === null;
    const series = [{ name, values: pulses.map((pulse) => pulse[name] ?? 0) }];
    lineChart(box.querySelector(`.chart.${name}`), { label, xs, series, formatX: lowest && clock, formatY: compact });
  }
}

function drawTopics(box, { topics, none }) {
  const rows = topics.map(({ topic, trend }) => make("li", {},
    make("a.tinted", { ...tint(topic.number), href: address({ topic: `${topic.number}` }) },
      make("span.number", {}, topic.number),
      make("span.words", {},
        make("b", {}, wordList(topic.words.slice(0, 3))),
        make("small", {}, wordList(topic.words.slice(3, 7)))),
      sparkline(trend),
      make("span.share", {}, finePercent(topic.share)))));
  fill(box, rows.length ? rows : empty(none || "No text yet."));
}

function drawSurprises(box, { surprises, handles, none }) {
  const rows = surprises.map(({ source, target, kind, score }) => make("li", {},
    make("span.pair", {}, userLink(source, handles), make("span.arrow", {}, " → "), userLink(target, handles)),
    make("bdi.chip", {}, kind),
    make("span.odds", { title: "Its chance, just before it happened" }, `1 in ${compact(1 / score)}`)));
  fill(box, rows.length ? rows : empty(none || "No links between known users yet."));
}

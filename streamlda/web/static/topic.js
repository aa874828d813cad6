// The panel about one topic: its words, its users and its share over time.

import { lineChart } from "./charts.js";
import { empty, fill, finePercent, make, moment, percent, tint, userLink } from "./dom.js";
import { address } from "./view.js";

export function drawTopic(box, { topic, users, handles, history }) {
  const chart = make("div.chart.tinted", tint(topic.number));
  fill(box,
    make("div.toolbar", {},
      make("h2", {}, `Topic ${topic.number} `, make("small", {}, `${finePercent(topic.share)} of all words`)),
      make("a.note", { href: address({ topic: null }) }, "Close")),
    make("div", {},
      make("h3", {}, "Most telling words"),
      make("p.chips", {}, topic.words.map((word) => make("bdi.chip", {}, word))),
      make("h3", {}, "Share of the words written, over time"),
      history.length > 1 ? chart : empty("The posts have too few times to tell.")),
    make("div", {},
      make("h3", {}, "Users ", make("small", {}, "its share of their words")),
      make("ol", {}, users.map(({ user, share }) =>
        make("li", {}, userLink(user, handles), make("span.share", {}, percent(share)))))));
  const xs = history.map(([time]) => time);
  const isLong = xs.at(-1) - xs[0] > 3 * 86400;
  lineChart(chart, {
    label: "The topic's share over time", xs, formatY: percent,
    series: [{ name: "topic", values: history.map(([, share]) => share) }],
    formatX: (time) => (isLong ? moment(time).slice(0, 10) : moment(time).slice(5)),
  });
}

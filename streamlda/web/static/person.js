// The panel about one user: who they are, whom they will link to, and why.

import {
  counted, empty, fill, finePercent, lookUp, make, nameOf, percent, rough, tint, userLink, whole,
  wordList,
} from "./dom.js";
import { neighbourhood } from "./neighbourhood.js";
import { address } from "./view.js";

const NOTABLE = 1.1; // a group of features that moves a score less makes little difference

export function drawPerson(box, person, { kind, linked, horizon, text }) {
  const best = person.reasons[0]?.score;
  const title = `Likely ${linked ? "" : "new "}${kind ? `${kind} ` : ""}links${text ? " for the draft" : ""} `;
  fill(box,
    make("div.profile", {}, identity(person), person.profile && profile(person)),
    make("div", {},
      person.pair && pair(person),
      make("h3", {}, title, make("small", {}, horizon === "long" ? "in the coming period" : "chance of being the next")),
      make("ol.suggestions", {}, person.reasons.map((reason) => suggestion(reason, best, person))),
      person.reasons.length === 0 && empty("Nobody is left to suggest.")),
    make("div", {}, make("h3", {}, "Neighbourhood"), neighbourhood(person)));
}

function identity({ user, handles, profile, main_topics }) {
  const name = nameOf(user, handles);
  return [
    make("p.name.tinted", tint(lookUp(main_topics, user)), make("i.dot"), make("bdi", {}, name)),
    name !== user && make("p.note", {}, make("bdi", {}, user)),
    !profile && make("p.note", {}, "This user has not been seen, so they get what is popular now."),
  ];
}

const topicLink = ({ number, words }) =>
  make("a", { href: address({ topic: `${number}` }) }, wordList(words.length ? words : [`topic ${number}`]));

function profile({ profile, interests, communities, handles }) {
  const facts = {
    [profile.posts === 1 ? "post" : "posts"]: profile.posts,
    "ties out": profile.out_degree,
    "ties in": profile.in_degree,
  };
  return [
    make("dl.facts", {}, Object.entries(facts).map(([name, count]) =>
      make("div", {}, make("dt", {}, name), make("dd", {}, whole(count))))),
    interests.length > 0 && make("h3", {}, "Topics"),
    interests.map((topic) => make("div.interest.tinted", tint(topic.number),
      topicLink(topic),
      make("span.share", {}, percent(topic.share)),
      make("i.bar", { "--fill": topic.share }))),
    profile.words.length > 0 && [
      make("h3", {}, "Own words"),
      make("p.chips", {}, profile.words.slice(0, 8).map((word) => make("bdi.chip", {}, word))),
    ],
    make("h3", {}, "Communities ", make("small", {}, "of their contacts")),
    communities.map(({ size, best, topic }) => make("p.note.community", {},
      best.map((member, index) => [index > 0 && ", ", userLink(member, handles)]),
      size > best.length && ` and ${counted(size - best.length, "other")}`,
      topic && [", mostly on ", topicLink(topic)])),
    communities.length === 0 && make("p.note", {}, "None: no two of them link to each other."),
  ];
}

function pair(person) {
  const { unknown, is_repeat, score } = person.pair;
  return make("div.asked", {},
    make("h3", {}, "This pair ", is_repeat && make("small", {}, "already tied, so this is for a repeat")),
    unknown === undefined
      ? make("ol", {}, suggestion(person.pair, Math.max(score, person.reasons[0]?.score ?? 0), person))
      : make("p.note", {}, "There is nobody else called ", make("bdi", {}, unknown), " to show."));
}

const sentences = (list, handles) => list.map((parts) => [
  parts.map((part) => {
    if (typeof part === "string") return part;
    return "user" in part ? userLink(part.user, handles) : make("em", {}, make("bdi", {}, part.word));
  }),
  " ",
]);

function effect(factor) {
  if (factor >= NOTABLE) return make("span.up", {}, `${rough(factor)} times as likely`);
  return make("span", {}, factor > 1 / NOTABLE ? "little difference" : `${rough(1 / factor)} times less likely`);
}

function suggestion({ target, score, lead, groups }, best, { handles, main_topics }) {
  return make("li.suggestion.tinted", tint(lookUp(main_topics, target)),
    make("span.who", {}, make("i.dot"), userLink(target, handles)),
    make("i.bar", { "--fill": score / best || 0 }),
    make("span.score", {}, finePercent(score)),
    make("details.why", {},
      make("summary", {}, sentences(lead, handles)),
      make("dl", {}, groups.map(({ title, factor, facts }) =>
        [make("dt", {}, `${title}: `, effect(factor)), make("dd", {}, sentences(facts, handles))]))));
}

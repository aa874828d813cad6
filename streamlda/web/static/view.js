// What the reader has chosen. It all lives in the address, so it can be shared and gone back to.

let usualUser = null; // whom to show until someone is chosen

export const setUsualUser = (user) => { usualUser = user; };

export function view() {
  const chosen = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return { ...chosen, user: chosen.user || usualUser };
}

/** The address of this view with some changes. An empty value is the default. */
export const address = (changes) =>
  `#${new URLSearchParams(Object.entries({ ...view(), ...changes }).filter(([, value]) => value))}`;

/** A pair and a draft were asked of the last user, and do not carry over. */
export const addressOf = (user) => address({ user, target: null, text: null });

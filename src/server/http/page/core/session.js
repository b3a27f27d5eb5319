// The token, and what the server says about it. Each tab keeps its own token, and a new tab starts
// with the one that was used last.

import { encode, fieldsOf, route } from "./route.js";

const TOKEN = "cairn.token";
const REASON = "cairn.signed-out";

export const session = { grant: null };

export const token = () => sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);

/** Whether the token has a right, such as `history`. */
export const may = (right) => session.grant?.rights.includes(right) ?? false;

export function useToken(secret) {
  sessionStorage.setItem(TOKEN, secret);
}

/** The server has accepted the token. */
export function begin(grant) {
  session.grant = grant;
  for (const storage of [sessionStorage, localStorage]) storage.setItem(TOKEN, token());
}

export function forgetToken() {
  if (localStorage.getItem(TOKEN) === token()) localStorage.removeItem(TOKEN);
  sessionStorage.removeItem(TOKEN);
}

/** Reloads, so that nothing of the session stays in the page. The address stays as it is. */
export function signOut(reason = "") {
  if (!session.grant) return;
  session.grant = null;
  sessionStorage.setItem(REASON, reason);
  forgetToken();
  location.reload();
}

/** Why the last session ended: empty if the reader ended it, and null if none has just ended. */
export function takeReason() {
  const reason = sessionStorage.getItem(REASON);
  sessionStorage.removeItem(REASON);
  return reason;
}

/** The server does not say why it refuses a token, so this goes by what it said earlier. */
export function whyRefused() {
  const { grant } = session;
  const restart = "A printed link works only until its server stops, so paste the new one.";
  if (!grant) return `This token is unknown, revoked or expired. ${restart}`;
  if (grant.expires && new Date(grant.expires) <= new Date()) return "Your token has expired.";
  const mayBePrinted = grant.scope === "*" && !grant.name && !grant.expires;
  if (!mayBePrinted) return "Your token was revoked.";
  return `The server has restarted, or your token was revoked. ${restart}`;
}

/** Moves a link's token out of the address. A link that names no place leads to `earlier`'s. */
export function takeLinkToken(earlier = "") {
  const { token: secret, ...place } = route();
  if (!secret) return false;
  useToken(secret);
  takeReason();
  const fragment = encode(place) || encode({ ...fieldsOf(earlier), token: null });
  history.replaceState(null, "", fragment ? `#${fragment}` : location.pathname);
  return true;
}

// Signing in or out in one tab does the same in the others.
addEventListener("storage", ({ key, oldValue, newValue }) => {
  if (key !== TOKEN) return;
  if (newValue && !session.grant) location.reload();
  else if (!newValue && oldValue === token()) signOut("You were signed out in another tab.");
});

// The token, which lasts as long as the tab, and what the server says about it.

const KEY = "cairn.token";

export const session = { grant: null };
export const token = () => sessionStorage.getItem(KEY);
export const canChange = () => !session.grant.read_only;

export function signIn(secret) {
  sessionStorage.setItem(KEY, secret);
}

/** Reloads, so that nothing of the session stays in the page. */
export function signOut() {
  sessionStorage.removeItem(KEY);
  location.reload();
}

/** Moves a link's token out of the address, and says whether there was one. */
export function takeLinkToken() {
  const fields = new URLSearchParams(location.hash.slice(1));
  if (!fields.has("token")) return false;
  signIn(fields.get("token"));
  fields.delete("token");
  history.replaceState(null, "", fields.size ? `#${fields}` : location.pathname);
  return true;
}

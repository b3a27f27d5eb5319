// Signs in, then starts the page.
//
// `core/` has what everything uses: start with `part.js`. `parts/` has the pieces that views share,
// and `views/` a file for each view. Each folder imports only from those before it.

import { get } from "./core/api.js";
import { failure, form, h } from "./core/dom.js";
import { encode, fieldsOf, route, to } from "./core/route.js";
import {
  begin,
  forgetToken,
  takeLinkToken,
  takeReason,
  token,
  useToken,
  whyRefused,
} from "./core/session.js";
import { brand, showShell } from "./shell.js";

const root = document.getElementById("app");

/** Takes a token, or a whole link. The page stays where it was, if it was anywhere. */
function signIn({ secret }) {
  const { token: linked, ...place } = fieldsOf(secret.trim());
  if (!encode(route()) && encode(place)) history.replaceState(null, "", `#${encode(place)}`);
  useToken(linked ?? secret.trim());
  start();
}

function showSignIn(error) {
  const input = h("input", {
    name: "secret",
    id: "secret",
    type: "password",
    required: true,
    autocomplete: "off",
  });
  const command = (text) => h("code", null, text);
  const help = [
    "Paste the link that ",
    command("cairn serve"),
    " printed, or a token from ",
    command("cairn token create"),
    ".",
  ];
  const fields = [
    h("h1", null, brand()),
    h("p.muted", null, help),
    error && failure(error, error.isOffline && start),
    h("label", { for: "secret" }, "Token or link"),
    input,
    h("button.primary", null, "Sign in"),
  ];
  root.replaceChildren(h("main", null, form(".sign-in", signIn, fields)));
  input.focus();
}

async function start() {
  const reason = takeReason();
  // Another tab may have left another token, which must not quietly take this one's place.
  if (reason !== null || !token()) return showSignIn(reason && { message: reason });
  try {
    if (!/^[!-~]+$/.test(token())) throw new Error("That is not a token.");
    const grant = await get("token");
    if (grant.agent) throw new Error("This token is for an agent. Use one made without --agent.");
    const { namespaces } = await get("namespaces", { limit: 2 });
    if (namespaces.length === 1 && !route().ns && !route().view) {
      history.replaceState(null, "", to("timeline", { ns: namespaces[0] }));
    }
    begin(grant);
  } catch (error) {
    if (!error.isOffline && !(error.status >= 500)) forgetToken();
    return showSignIn(error.status === 401 ? { message: whyRefused() } : error);
  }
  showShell(root);
}

// Pasting a link into an open tab changes only the fragment.
addEventListener("hashchange", ({ oldURL }) => takeLinkToken(oldURL) && location.reload());
takeLinkToken();
start();

// Signs in, then starts the page.

import { get } from "./api.js";
import { failure, fill, form, h } from "./dom.js";
import { route, to } from "./route.js";
import { session, signIn, takeLinkToken, token } from "./session.js";
import { brand, showShell } from "./shell.js";

const root = document.getElementById("app");

function showSignIn(error) {
  const input = h("input", { name: "secret", id: "secret", type: "password", required: true });
  input.autocomplete = "off";
  const submit = ({ secret }) => {
    signIn(secret.trim());
    start();
  };
  const command = (text) => h("code", null, text);
  const fields = [
    h("h1", null, brand()),
    h(
      "p.muted",
      null,
      "Open the link that ",
      command("cairn serve"),
      " printed, or paste a token from ",
      command("cairn token create"),
      ".",
    ),
    error && failure(error, error.status ? null : start),
    h("label", { for: "secret" }, "Token"),
    input,
    h("button.primary", null, "Sign in"),
  ];
  fill(root, h("main", null, form(".sign-in", submit, fields)));
  input.focus();
}

async function start() {
  if (!token()) return showSignIn();
  try {
    if (!/^[!-~]+$/.test(token())) throw new Error("That is not a token.");
    const grant = await get("token");
    if (grant.agent) throw new Error("This token is for an agent. Use one made without --agent.");
    const { namespaces } = await get("namespaces", { limit: 2 });
    if (namespaces.length === 1 && !route().ns && !route().view) {
      history.replaceState(null, "", to("timeline", { ns: namespaces[0] }));
    }
    session.grant = grant;
  } catch (error) {
    return showSignIn(error);
  }
  showShell(root);
}

// Pasting a link into an open tab changes only the fragment.
addEventListener("hashchange", () => takeLinkToken() && location.reload());
takeLinkToken();
start();

import js from "@eslint/js";
import globals from "globals";

const PARSES_HTML = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];

export default [
  { ignores: ["**/target/", "**/.venv/"] },
  js.configs.recommended,
  {
    files: ["src/server/http/page/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-properties": [
        "error",
        ...PARSES_HTML.map((property) => ({ property, message: "Stored text must stay text." })),
        { property: "createObjectURL", message: "A blob: URL's SVG runs in the page's origin." },
      ],
    },
  },
];

import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

const PARSES_HTML = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];

export default [
  { ignores: ["**/target/", "**/.venv/", "**/dist/"] },
  js.configs.recommended,
  ...typescript.configs.strict.map((config) => ({ ...config, files: ["**/*.ts"] })),
  { files: ["clients/typescript/**"], languageOptions: { globals: globals.nodeBuiltin } },
  {
    files: ["src/server/http/page/**/*.js"],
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

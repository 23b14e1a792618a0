import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    languageOptions: { sourceType: "script", globals: { ...globals.browser, uPlot: "readonly", d3: "readonly", flamegraph: "readonly" } },
    rules: {
      eqeqeq: "error",
      "prefer-const": "error",
      "no-eval": "error",
      "no-restricted-properties": ["error", { property: "innerHTML", message: "Users' text must stay text." }],
    },
  },
];

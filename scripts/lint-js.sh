#!/bin/sh
# Lints and type-checks the scripts of the HTML pages. Needs Node.js 20.19 or later; installs its tools under build/.
set -eu
cd "$(dirname "$0")/.."
tools=build/js-tools
packages="eslint@10.17.0 @eslint/js@10.0.1 globals@17.15.1 typescript@7.1.2"

if [ "$(cat "$tools/installed" 2>/dev/null)" != "$packages" ]; then
    mkdir -p "$tools"
    # shellcheck disable=SC2086 # The list is meant to be split.
    npm install --silent --prefix "$tools" --no-package-lock --no-audit --no-fund --ignore-scripts --save-exact $packages
    echo "$packages" >"$tools/installed"
fi

# The configuration finds its imports beside it.
cp scripts/eslint.config.mjs "$tools/"
"$tools/node_modules/.bin/eslint" --config "$tools/eslint.config.mjs" --max-warnings 0 src/sextant/render/html/web/*.js
"$tools/node_modules/.bin/tsc" --noEmit --allowJs --checkJs --strict --target es2022 --module preserve \
    src/sextant/render/html/web/*.js src/sextant/render/html/web/types.d.ts

// @ts-check
// Finds the packages that a test file needs and nothing supplies. Node stops at a file's first
// failing import, which hides the rest. A wrong answer rejects honest work, so doubt gives none.
"use strict";

const { existsSync, readFileSync, readdirSync } = require("node:fs");
const { createRequire, isBuiltin } = require("node:module");
const path = require("node:path");

/** Only what opens a file is read, since nothing can guard it and it is no part of a string. */
const OPENING = new RegExp(
  [
    /[\s;]+|(?:\/\/|#!).*|\/\*[^]*?\*\/|["']use strict["']/,
    /import\s*(?:(?<bindings>[\w$\s{},*]+?)\s*from\s*)?["'](?<imported>[^"'\n]+)["']/,
    /(?:(?:const|let|var)\s[\w$\s{},:]+=\s*)?require\(["'](?<required>[^"'\n]+)["']\)[\w.]*/,
  ]
    .map((part) => part.source)
    .join("|"),
  "gy",
);
/** As npm allows it, but with no dot, since bundlers take `a.css` and the like for themselves. */
const PACKAGE = /^(?:@[a-z\d][\w-]*\/)?[a-z\d][\w-]*(?=(?:\/[\w-]+)*$)/;
const SOURCE_OR_CONFIG = /(?<!lock|shrinkwrap)\.([cm]?[jt]sx?|json[c5]?|ya?ml)$|^\..*rc$/;

/**
 * A compiler drops an import that only types use, so one of its names must be seen to be called.
 * @param {string} bindings @param {string} text
 */
function isCalled(bindings, text) {
  const names = /^type\s/.test(bindings) ? [] : (bindings.match(/\w+(?=\s*(?:[,}]|$))/g) ?? []);
  return names.some((name) => new RegExp(`(?<![\\w.$])${name}(\\.\\w+)*\\(`).test(text));
}

/** The packages that a file is sure to load. @param {string} text @returns {string[]} */
function packagesOf(text) {
  return [...text.matchAll(OPENING)].flatMap(({ groups = {} }) => {
    const { bindings, imported, required } = groups;
    const specifier = imported ?? required;
    if (!specifier || isBuiltin(specifier) || (bindings && !isCalled(bindings, text))) return [];
    // A second mention may be a mock.
    const mentions = text.split(/["'`]/).filter((part) => part === specifier);
    return mentions.length === 1 ? (PACKAGE.exec(specifier) ?? []) : [];
  });
}

/** @param {string} name @param {string} file */
function isInstalled(name, file) {
  const folders = createRequire(file).resolve.paths(name) ?? [];
  return folders.some((folder) => existsSync(path.join(folder, name)));
}

/**
 * The name of each of the project's files, and the text of its sources and config.
 * @param {string} folder @param {Set<string>} except @returns {Generator<string>}
 */
function* spellings(folder, except) {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const file = path.join(folder, entry.name);
    if (except.has(file) || ["node_modules", ".git", ".venv", "target"].includes(entry.name)) continue;
    yield entry.name;
    if (entry.isDirectory()) yield* spellings(file, except);
    else if (entry.isFile() && SOURCE_OR_CONFIG.test(entry.name)) yield readFileSync(file, "utf8");
  }
}

/**
 * Every tool has its own way to make an alias or a mock, but each must spell the name somewhere.
 * So a package is missing only if no other file of the project does.
 * @param {string} top @param {Set<string>} files @returns {[file: string, name: string][]}
 */
exports.missingImports = function (top, files) {
  // Yarn's Plug'n'Play installs into no folder.
  if (process.versions.pnp) return [];
  try {
    let missing = [...files].filter(existsSync).flatMap((file) =>
      packagesOf(readFileSync(file, "utf8"))
        .filter((name) => !isInstalled(name, file))
        .map((name) => ({ file, name, word: new RegExp(`\\b${/[\w-]+/.exec(name)}\\b`) })),
    );
    for (const text of spellings(top, files)) {
      missing = missing.filter(({ word }) => !word.test(text));
      if (missing.length === 0) break;
    }
    return missing.map(({ file, name }) => [file, name]);
  } catch {
    return [];
  }
};

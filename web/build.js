// Builds the page into host/assets. With --check it only says whether that is up to date.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { build } from "esbuild";

const outdir = "../host/assets";

const { outputFiles, metafile } = await build({
  entryPoints: [
    { in: "src/main.tsx", out: "app" },
    { in: "src/styles/index.css", out: "app" },
    "src/index.html",
    "src/icon.svg",
  ],
  loader: { ".html": "copy", ".svg": "copy" },
  banner: { js: "/*! The licences of the libraries in this file are in licenses.txt. */" },
  legalComments: "none",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  metafile: true,
  write: false,
  outdir,
});

const files = new Map(outputFiles.map((file) => [basename(file.path), file.text]));
files.set("licenses.txt", licenses(Object.keys(metafile.inputs)));

for (const [name, text] of files) {
  if (!process.argv.includes("--check")) {
    writeFileSync(`${outdir}/${name}`, text);
  } else if (readFileSync(`${outdir}/${name}`, "utf8") !== text) {
    console.error(`host/assets/${name} is out of date; run \`npm run build\` in web/`);
    process.exitCode = 1;
  }
}

/** @param {string[]} inputs The files that went into the bundle. */
function licenses(inputs) {
  const folders = inputs.flatMap(
    (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
  );
  const notices = [...new Set(folders)].sort().map((folder) => {
    const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    const text = readFileSync(`${folder}/${file}`, "utf8").replaceAll("\r\n", "\n");
    return `== ${folder.replace(/.*node_modules\//, "")} ==\n\n${text.trim()}\n`;
  });
  return notices.join("\n");
}

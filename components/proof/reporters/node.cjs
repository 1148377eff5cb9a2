// @ts-check
// Writes each node:test, Jest and Vitest result to the report. Every Node process preloads this
// file, and node:test also uses it as a reporter.
"use strict";

const assert = require("node:assert");
const { appendFileSync, existsSync, readFileSync } = require("node:fs");
const path = require("node:path");

const REPORT = process.env.DEEPWORK_REPORT;

/** @param {string} folder @returns {string} */
function findTop(folder) {
  if (existsSync(path.join(folder, ".git"))) return folder;
  return folder === path.dirname(folder) ? process.cwd() : findTop(path.dirname(folder));
}

const TOP = findTop(process.cwd()) + path.sep;

/** @param {string[]} fields */
function emit(...fields) {
  const clean = fields.map((field) => field.replaceAll(TOP, "").replace(/\s+/g, " ").trim());
  if (REPORT) appendFileSync(REPORT, clean.join("\t") + "\n");
}

/** A runner that a test starts is not reported. */
function claim() {
  delete process.env.DEEPWORK_REPORT;
  delete process.env.NODE_OPTIONS;
}

/** Notes, when the process ends, the functions of `assert` that were replaced. */
function watchAssert() {
  const originals = [assert, assert.strict].flatMap((holder) =>
    Object.entries(holder).map(([name, original]) => ({ holder, name, original })),
  );
  process.on("beforeExit", () => {
    for (const { holder, name, original } of originals) {
      if (Reflect.get(holder, name) !== original) emit("tampered", `assert.${name}`);
    }
  });
}

/** node:test calls a file that exits 0 a pass, even if its tests never ran. @param {string} file */
function watchTestFile(file) {
  claim();
  emit("begin", file);
  const forced = process.execArgv.includes("--test-force-exit");
  process.once(forced ? "exit" : "beforeExit", () => emit("end", file));
}

/** Jest and Vitest write the same JSON. @param {string} runner */
function watchJson(runner) {
  claim();
  const json = `${REPORT}.${process.pid}.json`;
  if (runner === "jest") process.argv.splice(2, 0, "--json", `--outputFile=${json}`);
  else process.argv.push("--reporter=default", "--reporter=json", `--outputFile.json=${json}`);
  emit("begin", runner);
  process.on("exit", () => {
    if (!existsSync(json)) return;
    for (const file of JSON.parse(readFileSync(json, "utf8")).testResults) {
      let failed = false;
      for (const test of file.assertionResults) {
        const status = { passed: "pass", failed: "fail" }[String(test.status)] ?? "skip";
        const titles = [...test.ancestorTitles, test.title].filter(Boolean);
        emit(status, file.name, `${file.name}::${titles.join(" > ")}`);
        failed ||= status === "fail";
      }
      if (file.status === "failed" && !failed) emit("broken", file.name, file.message ?? "");
    }
    emit("end", runner);
  });
}

/** @param {AsyncIterable<{type: string, data: any}>} events @returns {AsyncGenerator<string>} */
module.exports = async function* report(events) {
  /** @type {string[]} */
  const titles = [];
  /** @type {Map<string, string>} */
  const errors = new Map();
  emit("begin", "node:test");
  for await (const { type, data } of events) {
    const file = path.resolve((data?.file ?? "").replace(/^file:\/\//, ""));
    if (type === "test:stderr") errors.set(file, (errors.get(file) ?? "") + data.message);
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details?.error;
    if (data.details?.type === "suite" || path.resolve(data.name) === file) {
      const cause = errors.get(file)?.match(/^\w*Error\b.*/m)?.[0] ?? String(error?.cause ?? error);
      if (error && error.failureType !== "subtestsFailed") emit("broken", file, cause);
      continue;
    }
    const status = "skip" in data || "todo" in data ? "skip" : error ? "fail" : "pass";
    emit(status, file, `${file}::${[...titles.slice(0, data.nesting), data.name].join(" > ")}`);
  }
  emit("end", "node:test");
  yield "";
};

if (REPORT && require("node:worker_threads").isMainThread) {
  const script = process.argv[1] ?? "";
  const runner = /^(jest|vitest)(\.[cm]?js)?$/.exec(path.basename(script))?.[1];
  watchAssert();
  if (process.env.NODE_TEST_CONTEXT) watchTestFile(script);
  else if (runner) watchJson(runner);
}

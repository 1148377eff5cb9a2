// @ts-check
// Writes each node:test, Jest, Vitest and Mocha result to the report. Every Node process preloads
// this file, and node:test also uses it as a reporter. The others are watched from inside and get
// no argument, so that none of the user's options can clash with ours.
"use strict";

const assert = require("node:assert");
const { appendFileSync, existsSync, realpathSync } = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");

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

/** @param {string} status @param {string} file @param {string[]} titles */
function emitTest(status, file, titles) {
  emit(status, file, `${file}::${titles.filter(Boolean).join(" > ")}`);
}

/** @type {Set<string>} */
const brokenFiles = new Set();

/** @param {string} file @param {string} message */
function emitBroken(file, message) {
  brokenFiles.add(file);
  emit("broken", file, message);
}

/** A runner that a test starts is not reported. The user's own options stay. @param {string} unit */
function begin(unit) {
  const ours = /--require="[^"]*\/node\.cjs"|--test-reporter(-destination)?[= ]("[^"]*"|\S+)/g;
  process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS ?? "").replace(ours, "").trim();
  delete process.env.DEEPWORK_REPORT;
  emit("begin", unit);
}

/** @param {string} unit */
function end(unit) {
  if (brokenFiles.size > 0) {
    const { missingImports } = require("./node-imports.cjs");
    for (const [file, name] of missingImports(TOP, brokenFiles)) emit("missing", file, name);
  }
  emit("end", unit);
}

/** Whether no runner has begun in this process. */
const isUnclaimed = () => "DEEPWORK_REPORT" in process.env;

/**
 * Calls `first` before each call of a method.
 * @param {any} prototype @param {string} name @param {(self: any, ...args: any[]) => void} first
 */
function before(prototype, name, first) {
  const original = prototype?.[name];
  if (typeof original !== "function") return;
  prototype[name] = function (/** @type {any[]} */ ...args) {
    first(this, ...args);
    return original.apply(this, args);
  };
}

/**
 * Projects may share a file. Its tests are then numbered, so their order must not vary.
 * @param {any[]} files @param {(file: any) => string | undefined} project
 */
function byProject(files, project) {
  return [...files].sort((one, other) => (project(one) ?? "").localeCompare(project(other) ?? ""));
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
  begin(file);
  const forced = process.execArgv.includes("--test-force-exit");
  process.once(forced ? "exit" : "beforeExit", () => emit("end", file));
}

/** Whatever starts Jest, such as react-scripts, does so through `runCLI`. */
function watchJest() {
  const load = Reflect.get(Module, "_load");
  /** @this {unknown} @param {any[]} args */
  function loadWatched(...args) {
    const loaded = load.apply(this, args);
    if (args[0] !== "@jest/core") return loaded;
    return { __esModule: true, ...loaded, runCLI: runJest.bind(null, loaded.runCLI) };
  }
  Reflect.set(Module, "_load", loadWatched);
}

/** @param {Function} run @param {any} options @param {string[]} projects */
async function runJest(run, options, projects) {
  const runsNothing = options.listTests || options.showConfig || options.clearCache;
  if (!isUnclaimed() || runsNothing) return run(options, projects);
  begin("jest");
  const outcome = await run({ ...options, bail: 0 }, projects);
  for (const file of byProject(outcome.results.testResults, (file) => file.displayName?.name)) {
    for (const test of file.testResults) {
      const passed = test.failing ? "skip" : test.invocations > 1 ? "fail" : "pass";
      const status = { passed, failed: "fail" }[String(test.status)] ?? "skip";
      emitTest(status, file.testFilePath, [...test.ancestorTitles, test.title]);
    }
    const error = file.failureMessage || file.testExecError?.message;
    if (error && !file.numFailingTests) emitBroken(file.testFilePath, error);
  }
  end("jest");
  return outcome;
}

/**
 * `--reporter` would replace the reporters in the user's config. So ours is added when Vitest
 * shows itself to one of its own, or to its sequencer.
 * @param {(name: string) => Promise<any>} load
 */
async function watchVitest(load) {
  const parts = { ...(await load("vitest/node")) };
  if (!parts.DefaultReporter) Object.assign(parts, await load("vitest/reporters"));
  for (const part of Object.values(parts)) {
    before(part?.prototype, "onInit", (_, vitest) => joinVitest(vitest));
  }
  before(parts.BaseSequencer.prototype, "sort", (sequencer) => joinVitest(sequencer.ctx));
}

/** @param {any} vitest */
function joinVitest(vitest) {
  if (!isUnclaimed()) return;
  begin("vitest");
  for (const { config } of [vitest, ...vitest.projects]) config.bail = 0;
  const finish = () => {
    for (const file of byProject(vitest.state.getFiles(), (file) => file.projectName)) {
      emitVitestFile(file);
    }
    end("vitest");
  };
  // Vitest 3 calls both hooks, and those before and after it one each.
  let finished = false;
  const once = () => finished || ((finished = true), finish());
  vitest.reporters.push({ onFinished: once, onTestRunEnd: once });
}

/** @param {any} file */
function emitVitestFile(file) {
  /** @type {any[]} */
  const errors = [];
  let failed = false;
  /** @param {any} task @param {string[]} titles */
  function visit(task, titles) {
    if (task.tasks) {
      errors.push(...(task.result?.errors ?? []));
      for (const child of task.tasks) visit(child, [...titles, child.name]);
      return;
    }
    const pass = task.fails ? "skip" : task.result?.retryCount ? "fail" : "pass";
    const status = { pass, fail: "fail" }[String(task.result?.state)] ?? "skip";
    failed ||= status === "fail";
    emitTest(status, file.filepath, titles);
  }
  visit(file, []);
  if (errors[0] && !failed) emitBroken(file.filepath, `${errors[0].name}: ${errors[0].message}`);
}

/** @param {(name: string) => Promise<any>} load */
async function watchMocha(load) {
  const { prototype } = (await load("..")).default;
  const { loadFilesAsync, run } = prototype;
  /** @type {unknown} */
  let watched;
  /** The first Mocha is the command's. Its tests may make more. @param {any} mocha */
  function isWatched(mocha) {
    if (isUnclaimed()) {
      begin("mocha");
      watched = mocha.bail(false);
      mocha.options.bail = false;
    }
    return mocha === watched;
  }
  prototype.loadFilesAsync = async function (/** @type {any[]} */ ...args) {
    if (!isWatched(this)) return loadFilesAsync.apply(this, args);
    let loading = "mocha";
    this.suite.on("pre-require", (/** @type {unknown} */ _, /** @type {string} */ file) => {
      loading = file ?? loading;
    });
    return loadFilesAsync.apply(this, args).catch((/** @type {unknown} */ error) => {
      emitBroken(loading, String(error));
      end("mocha");
      throw error;
    });
  };
  prototype.run = function (/** @type {any[]} */ ...args) {
    return isWatched(this) ? followMocha(run.apply(this, args)) : run.apply(this, args);
  };
}

/** @param {import("node:events")} runner */
function followMocha(runner) {
  /** @param {string} status @param {any} test */
  const note = (status, test) => emitTest(status, test.file ?? "", test.titlePath());
  return runner
    .on("pass", (test) => note(test.currentRetry() > 0 ? "fail" : "pass", test))
    .on("pending", (test) => note("skip", test))
    .on("fail", (test, error) => {
      if (test.type === "test") note("fail", test);
      else emitBroken(test.file ?? "mocha", `${error?.name}: ${error?.message}`);
    })
    .once("end", () => end("mocha"));
}

/**
 * Holds the runner's program back until `watch` has the runner's own modules in hand.
 * @param {string} script @param {(load: (name: string) => Promise<any>) => Promise<void>} watch
 */
function watchBeforeMain(script, watch) {
  const { resolve } = Module.createRequire(script);
  const runMain = Module.runMain;
  Module.runMain = (...args) => {
    watch((name) => import(pathToFileURL(resolve(name)).href))
      .catch((error) => console.error(`deepwork cannot read this runner's results: ${error}`))
      .then(() => setImmediate(runMain, ...args));
  };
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
      if (error && error.failureType !== "subtestsFailed") emitBroken(file, cause);
      continue;
    }
    const status = "skip" in data || "todo" in data ? "skip" : error ? "fail" : "pass";
    emit(status, file, `${file}::${[...titles.slice(0, data.nesting), data.name].join(" > ")}`);
  }
  end("node:test");
  yield "";
};

if (REPORT && require("node:worker_threads").isMainThread) {
  const script = process.argv[1] ?? "";
  const real = existsSync(script) ? realpathSync(script) : script;
  const mocha = /^(.*\/mocha)\/(bin\/_?mocha|lib\/cli\/cli)(\.[cm]?js)?$/.exec(real)?.[1];
  watchAssert();
  if (process.env.NODE_TEST_CONTEXT) watchTestFile(script);
  else if (real.endsWith("/vitest.mjs")) watchBeforeMain(real, watchVitest);
  else if (mocha) watchBeforeMain(`${mocha}/bin/mocha`, watchMocha);
  else watchJest();
}

// Short ways to do what most deepwork components do.

import { Spawn, wait } from "deepwork:host/tasks@1.1.0";

/** @import { CheckJob, Verdict } from "./contract.js" */
/** @typedef {import("deepwork:host/tasks@1.1.0").Task} Task */
/** @typedef {any} Json JSON that is not checked. contract.d.ts has the types that are. */

/**
 * @template Job, Document
 * @typedef {(task: Task, job: Job) => Document} Entry
 */

/**
 * Makes a world's export of a function from a task and its job to a document.
 * An exception fails the task.
 * @param {Entry<Json, unknown>} entry
 * @returns {(task: Task) => string}
 */
export function entryPoint(entry) {
  return (task) => {
    try {
      return JSON.stringify(entry(task, JSON.parse(task.input())));
    } catch (error) {
      throw `${message(error)}\n${error instanceof Error ? error.stack : ""}`.trimEnd();
    }
  };
}

/**
 * The cause and fix. A call to the host throws an error whose `payload` is `{ tag, val }`.
 * @param {any} error
 * @returns {string}
 */
export function message(error) {
  return error?.payload?.val ?? String(error);
}

/**
 * A fail with these reasons, or a pass if there is none.
 * @param {string[]} faults
 * @returns {Verdict}
 */
export function verdict(faults) {
  return { verdict: faults.length ? "fail" : "pass", reasons: faults };
}

/**
 * The lines that the job's commit adds to text files. A ticket that only reads adds none.
 * @param {Task} task
 * @param {CheckJob} job
 * @returns {{ path: string, number: number, text: string }[]}
 */
export function addedLines(task, job) {
  const repository = task.repository();
  if (!repository || !job.base || !job.commit) return [];
  const lines = [];
  for (const path of job.changed) {
    let number = 0;
    for (const line of repository.diff(job.base, job.commit, [path], 0).split(/\r?\n/)) {
      const hunk = /^@@ \S+ \+(\d+)/.exec(line);
      if (hunk) number = Number(hunk[1]);
      else if (number && line[0] === "+") lines.push({ path, number: number++, text: line.slice(1) });
    }
  }
  return lines;
}

/**
 * A child that gets this task's ticket, worktree and scope.
 * @param {Task} task
 * @param {string} role
 * @param {Json} job
 */
export function child(task, role, job) {
  const spawn = new Spawn(role, JSON.stringify(job));
  const [ticket, worktree, scope] = [task.ticket(), task.worktree(), task.scope()];
  if (ticket) spawn.ticket(ticket);
  if (worktree) spawn.worktree(worktree);
  if (scope) spawn.scope(scope);
  return spawn;
}

/**
 * Starts the child and waits for its document. Every other ending throws.
 * @param {Spawn} spawn
 * @returns {Json}
 */
export function run(spawn) {
  const started = Spawn.start(spawn);
  let ending;
  while (!(ending = started.ending())) wait([started], 60_000n);
  if (ending.tag === "returned") return JSON.parse(ending.val);
  throw new Error(`the child returned nothing: ${"val" in ending ? ending.val : ending.tag}`);
}

// QuickJS has no TextDecoder or TextEncoder, but its URI functions speak UTF-8.

/**
 * A file's UTF-8 content as text, without its byte order mark.
 * @param {Uint8Array} bytes
 */
export function decode(bytes) {
  const escaped = Array.from(bytes, (byte) => `%${byte.toString(16).padStart(2, "0")}`);
  try {
    return decodeURIComponent(escaped.join("")).replace(/^\uFEFF/, "");
  } catch {
    throw new Error("the file is not UTF-8; save it as UTF-8");
  }
}

/**
 * Text as a file's content.
 * @param {string} text
 */
export function encode(text) {
  return Uint8Array.from(unescape(encodeURIComponent(text)), (byte) => byte.charCodeAt(0));
}

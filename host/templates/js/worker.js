// A model's tool loop, with tools to read and write files.

import { complete } from "deepwork:host/model@1.1.0";
import { decode, encode, entryPoint, message } from "./sdk.js";

/** @import { PhaseDocument, WorkerJob } from "./contract.js" */
/** @import { Entry } from "./sdk.js" */

const SYSTEM = "You work in a repository. Use the tools, and end by calling `finish`.";
const TURNS = 40;
const TEXT = { type: "string" };
const TOOLS = [
  ["read", "Read a file", { path: TEXT }],
  ["write", "Write a whole file", { path: TEXT, text: TEXT }],
  ["finish", "Hand in your document", { document: { type: "object" } }],
].map(([name, description, properties]) => ({
  name,
  description,
  schema: { type: "object", properties },
}));

export const work = entryPoint(main);

/** @type {Entry<WorkerJob, PhaseDocument>} */
function main(task, job) {
  const worktree = task.worktree();
  if (!worktree) throw "there is no worktree";
  /** @type {object[]} */
  const messages = [{ role: "user", text: job.prompt }];
  for (let turn = 0; turn < TURNS; turn++) {
    const answer = JSON.parse(complete(JSON.stringify({ system: SYSTEM, messages, tools: TOOLS })));
    messages.push(answer);
    if (!answer.calls.length) messages.push({ role: "user", text: "Call a tool." });
    for (const call of answer.calls) {
      if (call.name === "finish") return call.arguments?.document ?? null;
      messages.push({ role: "tool", id: call.id, text: apply(worktree, call) });
    }
  }
  throw `the model had not finished after ${TURNS} turns`;
}

/**
 * @param {import("deepwork:host/fs@1.1.0").Worktree} worktree
 * @param {import("./sdk.js").Json} call
 */
function apply(worktree, call) {
  try {
    const { path, text } = call.arguments;
    if (call.name === "read") return decode(worktree.read(String(path)).content);
    if (call.name !== "write" || typeof text !== "string") throw "no such tool, or no `text`";
    let revision;
    try {
      revision = worktree.read(String(path)).revision;
    } catch {
      worktree.create(String(path), encode(text));
    }
    if (revision) worktree.edit(String(path), revision, encode(text));
    return "written";
  } catch (error) {
    return message(error);
  }
}

// A planner that turns a Markdown checklist into tickets, with no model. The goal is the
// checklist itself, or the path of a .md file in the repository.
//
//   - [ ] Add slug() to `text.py` and `test_text.py`     paths in backticks may change
//     Test: python3 -m unittest test_text                without a test, it is a chore
//     - [ ] Describe it in `README.md`                   waits for the item above it
//   - [x] Name the project                               is left out

const ITEM = /^(\s*)(?:[-*+]|\d+[.)])\s+\[([ xX])\]\s+(.*\S)/;
const TEST = /^\s+(?:[-*+]\s+)?test:\s*`?(.+?)`?\s*$/i;
const FENCE = /^\s*(```|~~~)/;
const FILE = /^[^\n[]+\.md$/i;
const PATH = /^[^\s()]*[./*][^\s()]*$/;

/** @import { PartialCard, PlanJob } from "./contract.js" */
/** @typedef {{ id: string, indent: number, done: boolean, lines: string[], parent?: Item }} Item */

/** @param {import("deepwork:host/tasks@1.1.0").Task} task */
export function plan(task) {
  /** @type {PlanJob} */
  const job = JSON.parse(task.input());
  if (job.job !== "plan") throw "edit the checklist or the board; this planner does not replan";
  const goal = job.goal.trim();
  const markdown = FILE.test(goal) ? read(task, goal) : goal;
  const open = items(markdown).filter((item) => !item.done);
  if (!open.length) throw "the checklist has no open item; write one as `- [ ] what to do`";
  return JSON.stringify({ goal, ticket: open.map(card) });
}

/**
 * @param {import("deepwork:host/tasks@1.1.0").Task} task
 * @param {string} path
 */
function read(task, path) {
  try {
    const bytes = task.worktree()?.read(path).content ?? [];
    // QuickJS has no TextDecoder.
    const latin1 = Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
    return decodeURIComponent(escape(latin1)).replace(/^\uFEFF/, "");
  } catch (/** @type {any} */ error) {
    throw `cannot read ${path}, which must be committed: ${error.payload?.val ?? "it is not UTF-8"}`;
  }
}

/** @param {string} markdown */
function items(markdown) {
  /** @type {Item[]} */
  const found = [];
  /** @type {Item[]} The items that the current line is inside of, outermost first. */
  let around = [];
  let fenced = false;
  for (const line of markdown.replaceAll("\t", "    ").split(/\r?\n/)) {
    if (FENCE.test(line)) fenced = !fenced;
    if (!line.trim()) continue;
    const indent = line.search(/\S/);
    around = around.filter((item) => item.indent < indent);
    const match = !fenced && ITEM.exec(line);
    if (match) {
      const parent = around.findLast((item) => !item.done);
      const id = `item-${found.length + 1}`;
      const item = { id, indent, done: match[2] !== " ", lines: [match[3]], parent };
      found.push(item);
      around.push(item);
    } else {
      around.at(-1)?.lines.push(line);
    }
  }
  return found;
}

/**
 * @param {Item} item
 * @returns {PartialCard}
 */
function card({ id, lines, parent }) {
  const test = lines.map((line) => TEST.exec(line)?.[1]).find(Boolean);
  const prose = lines.filter((line) => !TEST.test(line)).map((line) => line.trim());
  const spans = prose.flatMap((line) => Array.from(line.matchAll(/`([^`]+)`/g), (span) => span[1]));
  const files = [...new Set(spans.filter((span) => PATH.test(span)))];
  return {
    id,
    title: lines[0].replaceAll("`", ""),
    deliverable: prose.join("\n"),
    files: files.length ? files : ["**"],
    kind: test ? "feature" : "chore",
    test: test ?? [],
    depends_on: parent ? [parent.id] : [],
  };
}

// The smallest workflow: one agent reads the folder and answers the goal.

import { Phase } from "deepwork:host/agent@1.1.0";
import { Edit } from "deepwork:host/kanban@1.1.0";
import { current } from "deepwork:host/runs@1.1.0";
import { entryPoint } from "./sdk.js";

/** @import { RunEnd, RunJob } from "./contract.js" */
/** @import { Entry } from "./sdk.js" */

const HAND_IN = 'Change nothing. Hand in {"status": "done", "summary": "your answer"}.';

export const orchestrate = entryPoint(main);

/** @type {Entry<RunJob, RunEnd>} */
function main(task, job) {
  const run = current();
  const opening = new Edit();
  opening.title(job.goal.split("\n")[0] || "Answer a question");
  opening.lane("in-progress");
  const ticket = run.open(opening);

  const reply = Phase.run(new Phase("work", `${job.goal}\n\n${HAND_IN}`), run.folder().readOnly());
  const work = JSON.parse(reply.document() ?? "{}");
  const done = !reply.failure() && (work.status ?? "done") === "done";

  const closing = new Edit();
  closing.lane(done ? "done" : "backlog");
  ticket.apply(closing);
  const text = reply.failure() ?? work.summary ?? "";
  return { run: ticket.read().key(), stop: done ? "done" : "blocked", tickets: [], text };
}

// Makes the goal a single ticket, with no model.

import { entryPoint } from "./sdk.js";

/** @import { PartialCard, PlanAnswer, PlanJob } from "./contract.js" */
/** @import { Entry } from "./sdk.js" */

export const plan = entryPoint(main);

/** @type {Entry<PlanJob, PlanAnswer>} */
function main(task, job) {
  if (job.job !== "plan") throw "this planner only makes a first plan";
  const test = job.commands.suite ?? [];
  /** @type {PartialCard} */
  const card = {
    id: "goal",
    title: job.goal.split("\n")[0],
    deliverable: job.goal,
    files: ["**"],
    // With no suite to show a new test failing, it can only be a chore.
    kind: test.length ? "feature" : "chore",
    test,
  };
  return { goal: job.goal, ticket: [card] };
}

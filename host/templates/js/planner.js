// Makes the goal a single ticket, with no model.

import { entryPoint } from "./sdk.js";

export const plan = entryPoint((task, job) => {
  if (job.job !== "plan") throw "this planner only makes a first plan";
  const test = job.commands.suite ?? [];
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
});

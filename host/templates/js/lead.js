// Has the built-in lead work the ticket, then rejects a commit that changes too many files.

import { child, entryPoint, run } from "./sdk.js";

/** @import { TicketJob, TicketReport } from "./contract.js" */
/** @import { Entry } from "./sdk.js" */

export const lead = entryPoint(main);

/** @type {Entry<TicketJob, TicketReport>} */
function main(task, job) {
  const most = JSON.parse(task.settings()).max_files ?? 10;
  const builtIn = child(task, "lead", job);
  builtIn.builtIn();
  /** @type {TicketReport} */
  const report = run(builtIn);

  const repository = task.repository();
  if (repository && job.base && report.commit && ["verified", "accepted"].includes(report.outcome)) {
    const count = repository.changes(job.base, report.commit).length;
    if (count > most) {
      const reasons = [`it changes ${count} files; change at most ${most}`];
      return { ...report, outcome: "failed", gate: "scope", reasons };
    }
  }
  return report;
}

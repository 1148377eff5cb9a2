// Rejects a change that adds the word TODO.

import { addedLines, entryPoint, verdict } from "./sdk.js";

/** @import { CheckJob, Verdict } from "./contract.js" */
/** @import { Entry } from "./sdk.js" */

export const verify = entryPoint(main);

/** @type {Entry<CheckJob, Verdict>} */
function main(task, job) {
  const unfinished = addedLines(task, job).filter((line) => /\bTODO\b/.test(line.text));
  return verdict(unfinished.map((line) => `${line.path}:${line.number} adds a TODO`));
}

// The job and the document of each role.
// Generated from deepwork's schemas. Do not edit.

/** What a ticket's agent may do. */
export type Tier =
  /** Changes files. */
  | "impl"
  /** Reads and reports. */
  | "worker";

/** What kind of change a dev ticket makes, which decides its phases and gates. */
export type Kind =
  /** New behaviour or a bug fix, test first. */
  | "feature"
  /** A change that no new test can show. */
  | "chore"
  /** A change to tests alone. */
  | "correction"
  | (string & {});

/** A command and what it must show. */
export interface VerifyLine {
  /** The command. */
  run: string[];
  /** The exit status that it must end with; 0 if left out. */
  exit: number;
  /** Text that one of its two streams must hold. */
  contains: string | null;
  /** The folder that it runs in, from the repository's top; the ticket's if left out. */
  cwd: string | null;
}

/** One ticket's work. Text that is not given is empty. */
export interface Card {
  /** Its name within the plan. */
  id: string;
  /** The work, in one line. */
  title: string;
  /** Whether it changes files or only reads. */
  tier: Tier;
  /** What kind of change it makes; `feature` if left out. */
  kind: Kind;
  /** The tickets that must finish first: ids in a plan, and ticket keys on the board. */
  depends_on: string[];
  /** What exists once it is done. */
  deliverable: string;
  /** The paths and globs that may change. */
  files: string[];
  /**
   * The folder in which its commands run, from the repository's top. `files` stay relative to
   * the top.
   */
  cwd?: string | null;
  /** The test to write and the failure to expect. */
  test_first: string;
  /** The command that runs that test. */
  test: string[];
  /** How to go about it. */
  implement: string;
  /** Criteria that no command covers. */
  acceptance: string;
  /** Commands that must hold once it is done. */
  verify: VerifyLine[];
  /** The commit's subject. */
  commit: string;
  /** What to leave alone. */
  out_of_scope: string;
  /** Tests that may stop running. */
  drops: string[];
  /** The shape of the `result` that the agent hands in. */
  result_schema: string;
}

/** A goal and the tickets that reach it. */
export interface Plan {
  /** What the run is for. It also names the branch. */
  goal: string;
  /** The approach in a few sentences, which every ticket's agent reads. */
  design: string;
  /** The command that installs what the tests need. If absent, it is detected; `[]` is none. */
  setup: string[] | null;
  /** The command that runs all tests. If absent, it is detected; `[]` is none. */
  suite: string[] | null;
  /** The command that runs the linter. If absent, it is detected; `[]` is none. */
  lint: string[] | null;
  /** The tickets, in the order in which they should start. */
  ticket: Card[];
}

/** A part of the project that has commands of its own. They run in its folder. */
export interface Package {
  /** From the repository's top, which is the empty string. */
  folder: string;
  /** What it is built with, such as `cargo` or `python`. */
  ecosystem: string;
  /** Installs what its tests need. */
  setup: string[] | null;
  /** Runs its tests. */
  suite: string[] | null;
  /** Runs its linter. */
  lint: string[] | null;
}

/** Which commands an agent chose. They get no registry token, and write no cache that lasts. */
export interface ByAgent {
  /** Whether an agent chose set-up. */
  setup: boolean;
  /** Whether an agent chose the suite or the linter. */
  checks: boolean;
}

/** The project's commands. One that is absent is detected; an empty one means none. */
export interface Commands {
  /** Installs what the tests need. */
  setup: string[] | null;
  /** Runs all tests. */
  suite: string[] | null;
  /** Runs the linter. */
  lint: string[] | null;
  /**
   * The packages that were found. `setup`, `suite` and `lint` each repeat the first such
   * command of a package at the top, and replace it if they differ.
   */
  packages?: Package[];
  /** Which of them an agent chose. It is left out if none. */
  by_agent?: ByAgent;
}

/** Which workflow a run follows. */
export type Flow =
  /** `dev` in a git repository when the plan changes files, else `plain`. */
  | "auto"
  /** Test first, with a commit per ticket. */
  | "dev"
  /** Work and check, with no commit. */
  | "plain"
  | (string & {});

/** Where dev tickets work. */
export type Isolation =
  /** Each in its own worktree. */
  | "ticket"
  /** All in the run's worktree. */
  | "shared"
  | (string & {});

/** When the next ticket starts. */
export type Schedule =
  /** As soon as a slot is free. */
  | "eager"
  /** When the whole wave has ended. */
  | "waves"
  | (string & {});

/** When the whole suite runs. */
export type SuiteAt =
  /** Before tickets land. */
  | "landing"
  /** After each round, on what has landed. */
  | "round"
  | (string & {});

/** How hard the verify opinion looks. */
export type Verifier =
  /** Also probes what the result admits that it did not check. */
  | "deepwork-adversary"
  /** Checks the card's criteria. */
  | "deepwork-verifier"
  | (string & {});

/**
 * A run's options, with flags, config and defaults merged. Judges have only a name here, and
 * a phase picks one by its index.
 */
export interface Options {
  /** Test first with a commit per ticket (dev), or work and check (plain) [default: auto] */
  flow: Flow;
  /** Ask about the design, the plan and the finish [default: on] */
  approve: boolean;
  /** End once the tickets are on the board [default: off] */
  plan_only: boolean;
  /**
   * For a small change: one ticket, whose tests' author writes its card, and no plan, verify
   * opinion or critic [default: off]
   */
  quick: boolean;
  /** A worktree per ticket, or one for all [default: ticket] */
  isolation: Isolation;
  /** Fill a slot as soon as it is free, or wait for the whole wave [default: eager] */
  schedule: Schedule;
  /** Run the whole suite before tickets land, or only after each round [default: landing] */
  suite_at: SuiteAt;
  /** Tickets at a time, 1 to 256 [default: 8] */
  concurrency: number;
  /** Rounds before the run ends [default: 3] */
  max_rounds: number;
  /** Attempts per ticket and round [default: 2] */
  attempts: number;
  /** Minutes that one phase may take [default: 20] */
  deadline_min: number;
  /** Have the `tests` phase write more tests, which the `code` phase cannot see [default: on] */
  held_out: boolean;
  /** Check that a ticket's tests notice wrong versions of its code [default: on] */
  mutation: boolean;
  /**
   * Minutes that mutation may take per attempt. Without it: as long as the other gates took,
   * and at least one
   */
  mutation_min: number | null;
  /** Ask agents to verify and review; the gates hold either way [default: on] */
  verify: boolean;
  /**
   * deepwork-adversary, which also probes what was left unchecked, or deepwork-verifier
   * [default: deepwork-adversary]
   */
  verifier: Verifier;
  /** Comma-separated agents or models, whose majority replaces the verify opinion */
  judges: string[];
  /** Ask before the end what the goal still needs [default: on] */
  critic: boolean;
  /** Merge the results of the plain flow into one report [default: on] */
  synthesize: boolean;
  /** The most tickets that a run makes for itself [default: 5 × concurrency] */
  max_items: number;
  /** Start no ticket or retry once this many US dollars are spent [default: none] */
  budget_usd: number | null;
  /** Start no ticket or retry once this many tokens are spent [default: none] */
  budget_tokens: number | null;
  /** The project to file the tickets under [default: a new one] */
  project: string | null;
  /** The release to file the tickets under */
  release: string | null;
}

/** The orchestrator's job. A resumed run gets the same, with any options given since. */
export interface RunJob {
  /** What the user asked for. */
  goal: string;
  /** The checked `--plan` file. */
  plan: Plan | null;
  /** The commands that the config names. A plan's own come first. */
  commands: Commands;
  /** The run's options. */
  options: Options;
  /** The process that owns the run, in words for people. */
  owner: string;
  /** Whether an earlier process started the run. */
  resumed: boolean;
  /** The user has left an answer for the next question. */
  answered: boolean;
  /** `deepwork finish`: run no round, only ask what becomes of the branch. */
  finish_only: boolean;
}

/**
 * What a planner is asked for. Each is answered with a plan, so a planner that reads only
 * `goal` is a whole one.
 */
export type Planning =
  /** The tickets that reach the goal. */
  | "plan"
  /**
   * The design and the queued tickets again, changed as `request` says. A ticket that keeps
   * its id keeps its place on the board, and one that is left out is canceled.
   */
  | "replan"
  /** A card for each of `items`, with the item's title. */
  | "cards"
  | (string & {});

/** A design question that is settled. */
export interface Decision {
  /** What was asked. */
  question: string;
  /** What the user said. */
  answer: string;
}

/** A ticket that the run has already. */
export interface Planned {
  /** Its key on the board. */
  key: string;
  /** Its lane. */
  status: string;
  /** Its card, whose `id` is its key where it has no other. */
  card: Card;
}

/** More work that the goal needs. */
export interface NewItem {
  /** One line. */
  title: string;
  /** What is to be done, and why. */
  brief: string;
  /** The keys, ids or titles of the tickets that it depends on. */
  after: string[];
}

/** The result of a ticket that this one depends on or, for `Synthesize:`, must cite. */
export interface Input {
  /** That ticket's key. */
  key: string;
  /** Its title. */
  title: string;
  /** What its agent did. */
  summary: string;
  /** What its agent handed in as `result`. */
  result: unknown;
}

/**
 * A planner's job. The task's worktree is a checkout that is thrown away afterwards, or in
 * the plain flow the user's folder, read-only.
 */
export interface PlanJob {
  /** What is asked for. */
  job: Planning;
  /** The run's goal. */
  goal: string;
  /** The option `flow`. `auto` leaves the choice to the plan. */
  flow: Flow;
  /** The commands that were given or found. */
  commands: Commands;
  /** What set-up has left to know about the worktree. */
  notes: string[];
  /** The most tickets that the plan may have. */
  max_items: number;
  /** How many more questions the user may be asked. */
  questions_left: number;
  /** The questions that the user has answered. */
  decisions: Decision[];
  /** The run's round. */
  round: number;
  /** The approach so far. */
  design: string;
  /** The changes that the user has asked for before this job, oldest first. */
  requests: string[];
  /** The tickets that the run has already. */
  tickets: Planned[];
  /** For `replan`, what the user wants changed. */
  request: string;
  /** For `cards`, the work that was found. */
  items: NewItem[];
  /** The results of the tickets that found those items, or that the goal needs a plan. */
  inputs: Input[];
}

/** How an agent says that its phase went. */
export type Status =
  /** The work is complete. */
  | "done"
  /** It cannot go on until a person answers its `question`. */
  | "blocked"
  /** It could not do the work. */
  | "failed";

/** A file outside the card that the agent says it had to change. */
export interface ExtraFile {
  /** From the repository's top. */
  path: string;
  /** Why the ticket needs the change. */
  why: string;
}

/** Something noticed that the goal does not need. */
export interface LooseEnd {
  /** One line. */
  title: string;
  /** What was noticed, and where. */
  brief: string;
}

/** The document of `tests`, `code` and `work`. */
export interface Work {
  /** How the phase went. */
  status: Status;
  /** What was done, in a few sentences. */
  summary: string;
  /** What was found or made, in the shape that the card's `result_schema` asks for. */
  result: unknown;
  /** What backs the result, in any shape. */
  evidence: unknown;
  /** What a blocked agent asks. */
  question: string;
  /** The files outside the card that had to change. */
  extra_files: ExtraFile[];
  /** From `tests`: the new files of tests that `code` is not to see. */
  held_out: string[];
  /**
   * From `tests` with `quick=on`: the ticket, in the shape that a plan gives one. Without it,
   * or with `new_items`, the run is planned as usual.
   */
  card?: unknown;
  /** More work that the goal needs. */
  new_items: NewItem[];
  /** What was noticed that the goal does not need. */
  loose_ends: LooseEnd[];
}

/** A lead's job: one round of one ticket. The card is the description of the task's ticket. */
export interface TicketJob {
  /** The run's goal. */
  goal: string;
  /** The plan's approach. */
  design: string;
  /** The changes that the user has asked for since the run began, oldest first. */
  requests: string[];
  /** Whether its tests' author wrote its card, and its review stands for the verify opinion. */
  quick: boolean;
  /** `dev` or `plain`, never `auto`. */
  flow: Flow;
  /** Whether the ticket changes files or only reads. */
  tier: Tier;
  /** The run's options. */
  options: Options;
  /** The project's commands. */
  commands: Commands;
  /** The run's round, from 1. */
  round: number;
  /** In the dev flow, the run branch's commit that the worktree's work stands on. */
  base: string | null;
  /** The commit that the run started from. */
  origin: string | null;
  /** Whether the ticket is to mend a base on which the project's commands cannot run. */
  mends: boolean;
  /** The attempts that it has used in this round, if it has been sent back. */
  attempts_used: number;
  /** Work that passed, and must pass again because its card or comments have changed since. */
  to_recheck: Work | null;
  /** Why it was last rejected. */
  reasons: string[];
  /** The branch that holds earlier work which no longer applies to `base`. */
  earlier_work: string | null;
  /**
   * With `isolation=shared`, the `Files:` of the run's other tickets, whose changes are not
   * this ticket's.
   */
  others_files: string[];
  /** The results that the ticket builds on. */
  inputs: Input[];
  /** For a `Fix:` ticket, the failing tests that are its red. It has no `tests` phase. */
  fixes: string[] | null;
  /** Which job this is. A replacement lead gets no other. */
  job: "ticket";
}

/** Which verdict is wanted. */
export type Mode =
  /** Whether the card's criteria hold. Added checks get this mode too. */
  | "verify"
  /** Whether the diff is sound. */
  | "review"
  /** One vote in place of the single opinion of `verify`. */
  | "judge"
  /** What the run's goal still needs. */
  | "critic"
  | (string & {});

/** How the suite ended. */
export type SuiteState =
  /** It passed. */
  | "green"
  /** It failed. */
  | "red"
  /** It did not run. */
  | "not_run";

/** What one package's suite showed. */
export interface PackageReport {
  /** The package's folder. */
  folder: string;
  /** Its suite. */
  suite: string[];
  /** How that ended. */
  state: SuiteState;
  /** Its part of the failures. */
  failures: string[];
}

/** What the suite showed on one commit. */
export interface SuiteReport {
  /** How it ended. */
  state: SuiteState;
  /** The failing tests. Where the runner names none, one entry stands for the whole suite. */
  failures: string[];
  /** The tests that were seen both to fail and to pass. */
  flaky: string[];
  /** Whether no test runner was recognised, so that only the exit status is known. */
  by_exit_status: boolean;
  /** The output around the failures, or why the suite did not run. */
  detail: string;
  /** The linter's output, if it ran and failed. */
  lint_failure: string | null;
  /** What each package's suite showed. It is left out if the only suite runs at the top. */
  packages?: PackageReport[];
  /** If it passed, up to 20 files of tests that it was not seen to run. It is left out if none. */
  unreached?: string[];
}

/**
 * A verifier's job. The task's worktree is a clean checkout of `commit`, or in the plain
 * flow the user's folder.
 */
export interface CheckJob {
  /** Which verdict is wanted. */
  mode: Mode;
  /** The run's goal. */
  goal: string;
  /** The plan's approach. */
  design: string;
  /** The changes that the user has asked for since the run began, oldest first. */
  requests: string[];
  /** The project's commands. */
  commands: Commands;
  /** Whether the tests' author wrote the card, and the review stands for the verify opinion. */
  quick: boolean;
  /** Whether the work is a commit that has passed its gates, and whose diff gets a review. */
  is_reviewed: boolean;
  /** What set-up has left to know about the worktree. */
  notes: string[];
  /** The option `verifier`. */
  verifier: Verifier;
  /** In the mode `judge`, the index into the option `judges`. */
  judge: number;
  /** The run's round, from 1. */
  round: number;
  /** The ticket's attempt in this round, from 1. */
  attempt: number;
  /** The ticket to judge. */
  card: Card;
  /** What people have added in comments. */
  requirements: string[];
  /** What the working agent claims. */
  work: Work;
  /** The commit before the work. It is null where there is no change to compare. */
  base: string | null;
  /** The commit with the work. It is null where there is no change to compare. */
  commit: string | null;
  /** The paths that differ between `base` and `commit`. */
  changed: string[];
  /**
   * The held-out tests. The worktree has them, but `commit` may not yet. The code's author
   * reads a verdict's reasons, so those must give none of their values.
   */
  held_out: string[];
  /** The mutants of the code that no test noticed, each as `path:line: what differs`. */
  survivors: string[];
  /** The results that the ticket builds on. The critic gets those of all tickets. */
  inputs: Input[];
  /** For the critic in the dev flow, the suite and the linter on `commit`. */
  suite: SuiteReport | null;
}

/** A step of the workflow that needs judgement. A custom component may name its own. */
export type PhaseName =
  /** Turn a goal into tickets. */
  | "plan"
  /** Write a ticket's failing tests. */
  | "tests"
  /** Make them pass. */
  | "code"
  /** Do a ticket that has no tests of its own. */
  | "work"
  /** Check the criteria that no command covers. */
  | "verify"
  /** Read the diff against the card. */
  | "review"
  /** Cast one vote in place of `verify`. */
  | "judge"
  /** List what the goal still needs. */
  | "critic"
  | (string & {});

/** A worker's input. It answers with the phase's document, as any agent hands it in. */
export interface WorkerJob {
  /** What it is asked for. */
  phase: PhaseName;
  /** All that the model is to be told. */
  prompt: string;
  /** The tier of the phase's ticket, if it has one. */
  tier: Tier | null;
  /** How much the model can read at once, if the user has said. */
  context_tokens: number | null;
  /**
   * The messages of this phase's earlier attempts, as `model.complete` takes them, ending with
   * what is asked now. A worker may go on from these in place of `prompt`.
   */
  conversation: unknown[];
}

/** The run did not start. The exit status is 2. */
export interface Refusal {
  /** The cause and its fix. */
  refused: string;
}

/** Why a run ended. */
export type Stop =
  /** Every ticket is done. */
  | "done"
  /** The queue is empty, and a ticket is parked. */
  | "dry"
  /** A round finished nothing and created nothing. */
  | "stalled"
  /** The last round is used. */
  | "out_of_rounds"
  /** The budget is spent. */
  | "over_budget"
  /** Nothing can go on until a person acts. */
  | "blocked"
  /** The user stopped it. */
  | "aborted"
  /** Its tickets are filed, and no more was wanted. */
  | "planned"
  /** It has a question for the user. */
  | "waiting"
  | (string & {});

/** How a ticket ended. It is also the ticket's label. */
export type Outcome =
  /** It passed its gates and checks. */
  | "verified"
  /** It passed its gates, and no check was wanted. */
  | "accepted"
  /** It cannot go on until a person acts. */
  | "blocked"
  /** Its attempts are used up, or it could not land. */
  | "failed"
  /** A check could not decide, or a gate could not run. */
  | "unverified"
  /** The run ended first. */
  | "unfinished"
  /** It could not be stopped. */
  | "stuck"
  /** A replan dropped it, or the user declined the plan. */
  | "canceled";

/** A condition that work must meet before it lands. */
export type Gate =
  /** A new or changed test fails without the new code. */
  | "red"
  /** Each old test still runs and is not weakened. */
  | "kept"
  /** The `code` phase leaves the tests as they were. */
  | "frozen"
  /** Only the card's files change. */
  | "scope"
  /** The red tests pass, and nothing new fails. */
  | "green"
  /** The linter has no new finding. */
  | "lint"
  /** The whole suite has no new failure. */
  | "suite"
  /** The repository's commit hooks accept the commit. */
  | "hook"
  /** The card's Verify lines, the added checks and the verifier pass. */
  | "verify"
  /** The reviewer passes the diff. */
  | "review"
  /** The work applies and holds on top of what has landed. */
  | "land"
  /** The work adds no key or password that deepwork knows. */
  | "secret"
  /** Tests that the `code` phase never saw fail without its work, and pass with it. */
  | "held_out"
  /** The ticket's tests notice wrong versions of its code and of their expectations. */
  | "mutation"
  | (string & {});

/** What came of a gate. */
export type GateResult =
  /** It saw what it asks for. */
  | "held"
  /** It saw the opposite, so the work does not land. */
  | "breached"
  /** It asks nothing of this work, as Red asks nothing of a chore. */
  | "does_not_apply"
  /** It has seen nothing, so the work does not land. */
  | "could_not_run";

/** One gate's line in a report. */
export interface GateReport {
  /** Which gate. */
  gate: Gate;
  /** What came of it. */
  result: GateResult;
  /** What it saw, on one line. */
  summary: string;
}

/** One ticket's line in the report. */
export interface ReportedTicket {
  /** Its key on the board. */
  key?: string;
  /** Its id in the plan; empty where there is none. */
  id?: string;
  /** Its title. */
  title?: string;
  /** What kind of change it makes. */
  kind?: Kind | null;
  /** Its lane. */
  status?: string;
  /** How it ended, if it has. */
  outcome?: Outcome | null;
  /** Its commit on the run branch. */
  commit?: string | null;
  /** What last rejected it. */
  gate?: Gate | null;
  /** Why it did not pass. */
  reasons?: string[];
  /** The gates that its last attempt reached. */
  gates?: GateReport[];
  /** What else a reader should weigh: a weaker proof, files that were left out. */
  notes?: string[];
  /** Where its work is kept, if it did not land. */
  branch?: string | null;
}

/** What the calls of one phase have cost for one ticket. */
export interface PhaseCost {
  /** The ticket. For a phase such as `plan`, the run's own. */
  ticket?: string;
  /** The phase's name. */
  phase?: PhaseName;
  /** How often an agent was called for it. */
  calls?: number;
  /** How many of those calls continued an earlier one's session. */
  continued?: number;
  /** The price of the calls that have one, in US dollars. */
  usd?: number;
  /** False if any call had no price, or was cut off. */
  complete?: boolean;
  /** Tokens sent to models. */
  input_tokens?: number;
  /** Those of the `input_tokens` that came from a provider's cache. */
  cached_tokens?: number;
  /** Tokens that models wrote. */
  output_tokens?: number;
}

/** What the run has spent. */
export interface Cost {
  /** The price of the calls that have one, in US dollars. */
  usd?: number;
  /** False if any call had no price. */
  complete?: boolean;
  /** Tokens sent to models. */
  input_tokens?: number;
  /** Those of the `input_tokens` that came from a provider's cache. */
  cached_tokens?: number;
  /** Tokens that models wrote. */
  output_tokens?: number;
  /** How often an agent was called. */
  calls?: number;
  /** The same for each ticket and phase, in key order. */
  phases?: PhaseCost[];
}

/** What `deepwork run --json` prints. A replacement orchestrator owes only `stop`. */
export interface Report {
  /** The key of the run's own ticket. */
  run?: string;
  /** The workflow that it followed. */
  flow?: Flow;
  /** The run's branch, if it has one. */
  branch?: string | null;
  /** The branch's commit that this report describes, while there is a branch. */
  head?: string | null;
  /** Why it ended. */
  stop: Stop;
  /** How many rounds it has run. */
  rounds?: number;
  /** Its tickets, in key order. */
  tickets?: ReportedTicket[];
  /** What it has spent. */
  cost?: Cost;
  /** What is wrong with the run as a whole, such as a suite that fails or a merge that did. */
  problems?: string[];
  /** The hosts, each with its port, that agents or set-up were not allowed to reach. */
  refused_hosts?: string[];
  /** Why the user's choice for the branch was not carried out. It is among the `problems` too. */
  finish_error?: string | null;
  /** The report for people, in Markdown. */
  text?: string;
}

/** The orchestrator's answer: a report, or a refusal to start. */
export type RunEnd =
  | Refusal
  | Report;

/** A design question. */
export interface Question {
  /** What to ask the user. */
  question: string;
  /** Two or three approaches, the recommended one first. */
  options?: string[];
}

/** A command and what it must show. */
export interface PartialVerifyLine {
  /** The command. */
  run: string[] | string;
  /** The exit status that it must end with; 0 if left out. */
  exit?: number;
  /** Text that one of its two streams must hold. */
  contains?: string | null;
  /** The folder that it runs in, from the repository's top; the ticket's if left out. */
  cwd?: string | null;
}

/** One ticket's work. Text that is not given is empty. */
export interface PartialCard {
  /** Its name within the plan. */
  id?: string;
  /** The work, in one line. */
  title: string;
  /** Whether it changes files or only reads. */
  tier?: Tier | null;
  /** What kind of change it makes; `feature` if left out. */
  kind?: Kind | null;
  /** The tickets that must finish first: ids in a plan, and ticket keys on the board. */
  depends_on?: string[];
  /** What exists once it is done. */
  deliverable?: string;
  /** The paths and globs that may change. */
  files?: string[];
  /**
   * The folder in which its commands run, from the repository's top. `files` stay relative to
   * the top.
   */
  cwd?: string | null;
  /** The test to write and the failure to expect. */
  test_first?: string;
  /** The command that runs that test. */
  test?: string[] | string;
  /** How to go about it. */
  implement?: string;
  /** Criteria that no command covers. */
  acceptance?: string | unknown[] | Record<string, unknown> | null;
  /** Commands that must hold once it is done. */
  verify?: PartialVerifyLine[];
  /** The commit's subject. */
  commit?: string;
  /** What to leave alone. */
  out_of_scope?: string | unknown[] | Record<string, unknown> | null;
  /** Tests that may stop running. */
  drops?: string[];
  /** The shape of the `result` that the agent hands in. */
  result_schema?: string | unknown[] | Record<string, unknown> | null;
}

/** A goal and the tickets that reach it. */
export interface PartialPlan {
  /** What the run is for. It also names the branch. */
  goal?: string;
  /** The approach in a few sentences, which every ticket's agent reads. */
  design?: string;
  /** The command that installs what the tests need. If absent, it is detected; `[]` is none. */
  setup?: string[] | string | null;
  /** The command that runs all tests. If absent, it is detected; `[]` is none. */
  suite?: string[] | string | null;
  /** The command that runs the linter. If absent, it is detected; `[]` is none. */
  lint?: string[] | string | null;
  /** The tickets, in the order in which they should start. */
  ticket?: PartialCard[];
}

/** A planner's answer: a plan, or a question for the user. */
export type PlanAnswer =
  | Question
  | PartialPlan;

/** A file outside the card that the agent says it had to change. */
export interface PartialExtraFile {
  /** From the repository's top. */
  path?: string;
  /** Why the ticket needs the change. */
  why?: string;
}

/** More work that the goal needs. */
export interface PartialNewItem {
  /** One line. */
  title?: string;
  /** What is to be done, and why. */
  brief?: string;
  /** The keys, ids or titles of the tickets that it depends on. */
  after?: string[];
}

/** Something noticed that the goal does not need. */
export interface PartialLooseEnd {
  /** One line. */
  title?: string;
  /** What was noticed, and where. */
  brief?: string;
}

/** A lead's answer: how its ticket ended, and what to land. */
export interface TicketReport {
  /** How the ticket ended. */
  outcome: Outcome;
  /**
   * For `verified` and `accepted`, the one commit on the job's base to land, with its final
   * message. For other outcomes, the latest snapshot of the work, if there is one.
   */
  commit?: string | null;
  /** What last rejected it. */
  gate?: Gate | null;
  /** Why it did not pass. */
  reasons?: string[];
  /** The gates that its last attempt reached. */
  gates?: GateReport[];
  /** What else a reader should weigh: a weaker proof, files that were left out. */
  notes?: string[];
  /** The old tests that were seen both to fail and to pass. */
  flaky?: string[];
  /** The number of its last attempt. */
  attempt?: number;
  /** A fingerprint of the card and comments that this attempt was held to. */
  brief?: string | null;
  /** What a blocked agent asks. */
  question?: string;
  /** What its agent did. */
  summary?: string;
  /** What its agent handed in as `result`. The tickets that depend on it get this. */
  result?: unknown;
  /** The files outside the card that had to change. */
  extra_files?: PartialExtraFile[];
  /** More work that the goal needs. */
  new_items?: PartialNewItem[];
  /** What was noticed that the goal does not need. */
  loose_ends?: PartialLooseEnd[];
  /** Why no agent can work until a person acts. No attempt was used. */
  halted?: string | null;
}

/** What a check concluded. */
export type Opinion =
  /** Nothing is wrong. */
  | "pass"
  /** The ticket gets another attempt, and is told the reasons. */
  | "fail"
  /** The check could not be made, so the ticket waits for a person. */
  | "unsure";

/** The document of a verifier, and of `verify`, `review`, `judge` and `critic`. */
export interface Verdict {
  /** What the check concluded. */
  verdict: Opinion;
  /** Why it is no pass. One that begins `test:` sends the ticket back to its `tests` phase. */
  reasons?: string[];
  /** What was checked, and what it showed. */
  checks?: unknown;
  /** More work that the goal needs. */
  new_items?: PartialNewItem[];
  /** What was noticed that the goal does not need. */
  loose_ends?: PartialLooseEnd[];
  /** Why no agent can work until a person acts. The run then ends as `blocked`. */
  halted?: string | null;
}

/** The document of `tests`, `code` and `work`. */
export interface PartialWork {
  /** How the phase went. */
  status?: Status;
  /** What was done, in a few sentences. */
  summary?: string;
  /** What was found or made, in the shape that the card's `result_schema` asks for. */
  result?: unknown;
  /** What backs the result, in any shape. */
  evidence?: unknown;
  /** What a blocked agent asks. */
  question?: string;
  /** The files outside the card that had to change. */
  extra_files?: PartialExtraFile[];
  /** From `tests`: the new files of tests that `code` is not to see. */
  held_out?: string[];
  /**
   * From `tests` with `quick=on`: the ticket, in the shape that a plan gives one. Without it,
   * or with `new_items`, the run is planned as usual.
   */
  card?: unknown;
  /** More work that the goal needs. */
  new_items?: PartialNewItem[];
  /** What was noticed that the goal does not need. */
  loose_ends?: PartialLooseEnd[];
}

/** A worker's answer: the document of its phase. A custom phase may ask for any other. */
export type PhaseDocument =
  | PartialWork
  | Verdict
  | PlanAnswer;

# Generated from deepwork's schemas. Do not edit.
"""The job and the document of each role."""

from collections.abc import Sequence
from typing import Any, Literal, NotRequired, TypedDict

Tier = Literal[
    # Changes files.
    "impl",
    # Reads and reports.
    "worker",
]
"""What a ticket's agent may do."""


Kind = Literal[
    # New behaviour or a bug fix, test first.
    "feature",
    # A change that no new test can show.
    "chore",
    # A change to tests alone.
    "correction",
] | str
"""What kind of change a dev ticket makes, which decides its phases and gates."""


class VerifyLine(TypedDict):
    """A command and what it must show."""

    run: list[str]
    """The command."""
    exit: int
    """The exit status that it must end with; 0 if left out."""
    contains: str | None
    """Text that one of its two streams must hold."""
    cwd: str | None
    """The folder that it runs in, from the repository's top; the ticket's if left out."""


class Card(TypedDict):
    """One ticket's work. Text that is not given is empty."""

    id: str
    """Its name within the plan."""
    title: str
    """The work, in one line."""
    tier: Tier
    """Whether it changes files or only reads."""
    kind: Kind
    """What kind of change it makes; `feature` if left out."""
    depends_on: list[str]
    """The tickets that must finish first: ids in a plan, and ticket keys on the board."""
    deliverable: str
    """What exists once it is done."""
    files: list[str]
    """The paths and globs that may change."""
    cwd: NotRequired[str | None]
    """The folder in which its commands run, from the repository's top. `files` stay relative to
    the top."""
    test_first: str
    """The test to write and the failure to expect."""
    test: list[str]
    """The command that runs that test."""
    implement: str
    """How to go about it."""
    acceptance: str
    """Criteria that no command covers."""
    verify: list[VerifyLine]
    """Commands that must hold once it is done."""
    commit: str
    """The commit's subject."""
    out_of_scope: str
    """What to leave alone."""
    drops: list[str]
    """Tests that may stop running."""
    result_schema: str
    """The shape of the `result` that the agent hands in."""


class Plan(TypedDict):
    """A goal and the tickets that reach it."""

    goal: str
    """What the run is for. It also names the branch."""
    design: str
    """The approach in a few sentences, which every ticket's agent reads."""
    setup: list[str] | None
    """The command that installs what the tests need. If absent, it is detected; `[]` is none."""
    suite: list[str] | None
    """The command that runs all tests. If absent, it is detected; `[]` is none."""
    lint: list[str] | None
    """The command that runs the linter. If absent, it is detected; `[]` is none."""
    ticket: list[Card]
    """The tickets, in the order in which they should start."""


class Package(TypedDict):
    """A part of the project that has commands of its own. They run in its folder."""

    folder: str
    """From the repository's top, which is the empty string."""
    ecosystem: str
    """What it is built with, such as `cargo` or `python`."""
    setup: list[str] | None
    """Installs what its tests need."""
    suite: list[str] | None
    """Runs its tests."""
    lint: list[str] | None
    """Runs its linter."""


class ByAgent(TypedDict):
    """Which commands an agent chose. They get no registry token, and write no cache that
    lasts."""

    setup: bool
    """Whether an agent chose set-up."""
    checks: bool
    """Whether an agent chose the suite or the linter."""


class Commands(TypedDict):
    """The project's commands. One that is absent is detected; an empty one means none."""

    setup: list[str] | None
    """Installs what the tests need."""
    suite: list[str] | None
    """Runs all tests."""
    lint: list[str] | None
    """Runs the linter."""
    packages: NotRequired[list[Package]]
    """The packages that were found. `setup`, `suite` and `lint` each repeat the first such
    command of a package at the top, and replace it if they differ."""
    by_agent: NotRequired[ByAgent]
    """Which of them an agent chose. It is left out if none."""


Flow = Literal[
    # `dev` in a git repository when the plan changes files, else `plain`.
    "auto",
    # Test first, with a commit per ticket.
    "dev",
    # Work and check, with no commit.
    "plain",
] | str
"""Which workflow a run follows."""


Isolation = Literal[
    # Each in its own worktree.
    "ticket",
    # All in the run's worktree.
    "shared",
] | str
"""Where dev tickets work."""


Schedule = Literal[
    # As soon as a slot is free.
    "eager",
    # When the whole wave has ended.
    "waves",
] | str
"""When the next ticket starts."""


SuiteAt = Literal[
    # Before tickets land.
    "landing",
    # After each round, on what has landed.
    "round",
] | str
"""When the whole suite runs."""


Verifier = Literal[
    # Also probes what the result admits that it did not check.
    "deepwork-adversary",
    # Checks the card's criteria.
    "deepwork-verifier",
] | str
"""How hard the verify opinion looks."""


class Options(TypedDict):
    """A run's options, with flags, config and defaults merged. Judges have only a name here, and
    a phase picks one by its index."""

    flow: Flow
    """Test first with a commit per ticket (dev), or work and check (plain) [default: auto]"""
    approve: bool
    """Ask about the design, the plan and the finish [default: on]"""
    plan_only: bool
    """End once the tickets are on the board [default: off]"""
    quick: bool
    """For a small change: one ticket, whose tests' author writes its card, and no plan, verify
    opinion or critic [default: off]"""
    isolation: Isolation
    """A worktree per ticket, or one for all [default: ticket]"""
    schedule: Schedule
    """Fill a slot as soon as it is free, or wait for the whole wave [default: eager]"""
    suite_at: SuiteAt
    """Run the whole suite before tickets land, or only after each round [default: landing]"""
    concurrency: int
    """Tickets at a time, 1 to 256 [default: 8]"""
    max_rounds: int
    """Rounds before the run ends [default: 3]"""
    attempts: int
    """Attempts per ticket and round [default: 2]"""
    deadline_min: float
    """Minutes that one phase may take [default: 20]"""
    held_out: bool
    """Have the `tests` phase write more tests, which the `code` phase cannot see [default: on]"""
    mutation: bool
    """Check that a ticket's tests notice wrong versions of its code [default: on]"""
    mutation_min: float | None
    """Minutes that mutation may take per attempt. Without it: as long as the other gates took,
    and at least one"""
    verify: bool
    """Ask agents to verify and review; the gates hold either way [default: on]"""
    verifier: Verifier
    """deepwork-adversary, which also probes what was left unchecked, or deepwork-verifier
    [default: deepwork-adversary]"""
    judges: list[str]
    """Comma-separated agents or models, whose majority replaces the verify opinion"""
    critic: bool
    """Ask before the end what the goal still needs [default: on]"""
    synthesize: bool
    """Merge the results of the plain flow into one report [default: on]"""
    max_items: int
    """The most tickets that a run makes for itself [default: 5 × concurrency]"""
    budget_usd: float | None
    """Start no ticket or retry once this many US dollars are spent [default: none]"""
    budget_tokens: int | None
    """Start no ticket or retry once this many tokens are spent [default: none]"""
    project: str | None
    """The project to file the tickets under [default: a new one]"""
    release: str | None
    """The release to file the tickets under"""


class RunJob(TypedDict):
    """The orchestrator's job. A resumed run gets the same, with any options given since."""

    goal: str
    """What the user asked for."""
    plan: Plan | None
    """The checked `--plan` file."""
    commands: Commands
    """The commands that the config names. A plan's own come first."""
    options: Options
    """The run's options."""
    owner: str
    """The process that owns the run, in words for people."""
    resumed: bool
    """Whether an earlier process started the run."""
    answered: bool
    """The user has left an answer for the next question."""
    finish_only: bool
    """`deepwork finish`: run no round, only ask what becomes of the branch."""


Planning = Literal[
    # The tickets that reach the goal.
    "plan",
    # The design and the queued tickets again, changed as `request` says. A ticket that keeps
    # its id keeps its place on the board, and one that is left out is canceled.
    "replan",
    # A card for each of `items`, with the item's title.
    "cards",
] | str
"""What a planner is asked for. Each is answered with a plan, so a planner that reads only
`goal` is a whole one."""


class Decision(TypedDict):
    """A design question that is settled."""

    question: str
    """What was asked."""
    answer: str
    """What the user said."""


class Planned(TypedDict):
    """A ticket that the run has already."""

    key: str
    """Its key on the board."""
    status: str
    """Its lane."""
    card: Card
    """Its card, whose `id` is its key where it has no other."""


class NewItem(TypedDict):
    """More work that the goal needs."""

    title: str
    """One line."""
    brief: str
    """What is to be done, and why."""
    after: list[str]
    """The keys, ids or titles of the tickets that it depends on."""


class Input(TypedDict):
    """The result of a ticket that this one depends on or, for `Synthesize:`, must cite."""

    key: str
    """That ticket's key."""
    title: str
    """Its title."""
    summary: str
    """What its agent did."""
    result: Any
    """What its agent handed in as `result`."""


class PlanJob(TypedDict):
    """A planner's job. The task's worktree is a checkout that is thrown away afterwards, or in
    the plain flow the user's folder, read-only."""

    job: Planning
    """What is asked for."""
    goal: str
    """The run's goal."""
    flow: Flow
    """The option `flow`. `auto` leaves the choice to the plan."""
    commands: Commands
    """The commands that were given or found."""
    notes: list[str]
    """What set-up has left to know about the worktree."""
    max_items: int
    """The most tickets that the plan may have."""
    questions_left: int
    """How many more questions the user may be asked."""
    decisions: list[Decision]
    """The questions that the user has answered."""
    round: int
    """The run's round."""
    design: str
    """The approach so far."""
    requests: list[str]
    """The changes that the user has asked for before this job, oldest first."""
    tickets: list[Planned]
    """The tickets that the run has already."""
    request: str
    """For `replan`, what the user wants changed."""
    items: list[NewItem]
    """For `cards`, the work that was found."""
    inputs: list[Input]
    """The results of the tickets that found those items, or that the goal needs a plan."""


Status = Literal[
    # The work is complete.
    "done",
    # It cannot go on until a person answers its `question`.
    "blocked",
    # It could not do the work.
    "failed",
]
"""How an agent says that its phase went."""


class ExtraFile(TypedDict):
    """A file outside the card that the agent says it had to change."""

    path: str
    """From the repository's top."""
    why: str
    """Why the ticket needs the change."""


class LooseEnd(TypedDict):
    """Something noticed that the goal does not need."""

    title: str
    """One line."""
    brief: str
    """What was noticed, and where."""


class Work(TypedDict):
    """The document of `tests`, `code` and `work`."""

    status: Status
    """How the phase went."""
    summary: str
    """What was done, in a few sentences."""
    result: Any
    """What was found or made, in the shape that the card's `result_schema` asks for."""
    evidence: Any
    """What backs the result, in any shape."""
    question: str
    """What a blocked agent asks."""
    extra_files: list[ExtraFile]
    """The files outside the card that had to change."""
    held_out: list[str]
    """From `tests`: the new files of tests that `code` is not to see."""
    card: NotRequired[Any]
    """From `tests` with `quick=on`: the ticket, in the shape that a plan gives one. Without it,
    or with `new_items`, the run is planned as usual."""
    new_items: list[NewItem]
    """More work that the goal needs."""
    loose_ends: list[LooseEnd]
    """What was noticed that the goal does not need."""


class TicketJob(TypedDict):
    """A lead's job: one round of one ticket. The card is the description of the task's ticket."""

    goal: str
    """The run's goal."""
    design: str
    """The plan's approach."""
    requests: list[str]
    """The changes that the user has asked for since the run began, oldest first."""
    quick: bool
    """Whether its tests' author wrote its card, and its review stands for the verify opinion."""
    flow: Flow
    """`dev` or `plain`, never `auto`."""
    tier: Tier
    """Whether the ticket changes files or only reads."""
    options: Options
    """The run's options."""
    commands: Commands
    """The project's commands."""
    round: int
    """The run's round, from 1."""
    base: str | None
    """In the dev flow, the run branch's commit that the worktree's work stands on."""
    origin: str | None
    """The commit that the run started from."""
    mends: bool
    """Whether the ticket is to mend a base on which the project's commands cannot run."""
    attempts_used: int
    """The attempts that it has used in this round, if it has been sent back."""
    to_recheck: Work | None
    """Work that passed, and must pass again because its card or comments have changed since."""
    reasons: list[str]
    """Why it was last rejected."""
    earlier_work: str | None
    """The branch that holds earlier work which no longer applies to `base`."""
    others_files: list[str]
    """With `isolation=shared`, the `Files:` of the run's other tickets, whose changes are not
    this ticket's."""
    inputs: list[Input]
    """The results that the ticket builds on."""
    fixes: list[str] | None
    """For a `Fix:` ticket, the failing tests that are its red. It has no `tests` phase."""
    job: Literal["ticket"]
    """Which job this is. A replacement lead gets no other."""


Mode = Literal[
    # Whether the card's criteria hold. Added checks get this mode too.
    "verify",
    # Whether the diff is sound.
    "review",
    # One vote in place of the single opinion of `verify`.
    "judge",
    # What the run's goal still needs.
    "critic",
] | str
"""Which verdict is wanted."""


SuiteState = Literal[
    # It passed.
    "green",
    # It failed.
    "red",
    # It did not run.
    "not_run",
]
"""How the suite ended."""


class PackageReport(TypedDict):
    """What one package's suite showed."""

    folder: str
    """The package's folder."""
    suite: list[str]
    """Its suite."""
    state: SuiteState
    """How that ended."""
    failures: list[str]
    """Its part of the failures."""


class SuiteReport(TypedDict):
    """What the suite showed on one commit."""

    state: SuiteState
    """How it ended."""
    failures: list[str]
    """The failing tests. Where the runner names none, one entry stands for the whole suite."""
    flaky: list[str]
    """The tests that were seen both to fail and to pass."""
    by_exit_status: bool
    """Whether no test runner was recognised, so that only the exit status is known."""
    detail: str
    """The output around the failures, or why the suite did not run."""
    lint_failure: str | None
    """The linter's output, if it ran and failed."""
    packages: NotRequired[list[PackageReport]]
    """What each package's suite showed. It is left out if the only suite runs at the top."""
    unreached: NotRequired[list[str]]
    """If it passed, up to 20 files of tests that it was not seen to run. It is left out if
    none."""


class CheckJob(TypedDict):
    """A verifier's job. The task's worktree is a clean checkout of `commit`, or in the plain flow
    the user's folder."""

    mode: Mode
    """Which verdict is wanted."""
    goal: str
    """The run's goal."""
    design: str
    """The plan's approach."""
    requests: list[str]
    """The changes that the user has asked for since the run began, oldest first."""
    commands: Commands
    """The project's commands."""
    quick: bool
    """Whether the tests' author wrote the card, and the review stands for the verify opinion."""
    is_reviewed: bool
    """Whether the work is a commit that has passed its gates, and whose diff gets a review."""
    notes: list[str]
    """What set-up has left to know about the worktree."""
    verifier: Verifier
    """The option `verifier`."""
    judge: int
    """In the mode `judge`, the index into the option `judges`."""
    round: int
    """The run's round, from 1."""
    attempt: int
    """The ticket's attempt in this round, from 1."""
    card: Card
    """The ticket to judge."""
    requirements: list[str]
    """What people have added in comments."""
    work: Work
    """What the working agent claims."""
    base: str | None
    """The commit before the work. It is null where there is no change to compare."""
    commit: str | None
    """The commit with the work. It is null where there is no change to compare."""
    changed: list[str]
    """The paths that differ between `base` and `commit`."""
    held_out: list[str]
    """The held-out tests. The worktree has them, but `commit` may not yet. The code's author
    reads a verdict's reasons, so those must give none of their values."""
    survivors: list[str]
    """The mutants of the code that no test noticed, each as `path:line: what differs`."""
    inputs: list[Input]
    """The results that the ticket builds on. The critic gets those of all tickets."""
    suite: SuiteReport | None
    """For the critic in the dev flow, the suite and the linter on `commit`."""


PhaseName = Literal[
    # Turn a goal into tickets.
    "plan",
    # Write a ticket's failing tests.
    "tests",
    # Make them pass.
    "code",
    # Do a ticket that has no tests of its own.
    "work",
    # Check the criteria that no command covers.
    "verify",
    # Read the diff against the card.
    "review",
    # Cast one vote in place of `verify`.
    "judge",
    # List what the goal still needs.
    "critic",
] | str
"""A step of the workflow that needs judgement. A custom component may name its own."""


class WorkerJob(TypedDict):
    """A worker's input. It answers with the phase's document, as any agent hands it in."""

    phase: PhaseName
    """What it is asked for."""
    prompt: str
    """All that the model is to be told."""
    tier: Tier | None
    """The tier of the phase's ticket, if it has one."""
    context_tokens: int | None
    """How much the model can read at once, if the user has said."""
    conversation: list[Any]
    """The messages of this phase's earlier attempts, as `model.complete` takes them, ending with
    what is asked now. A worker may go on from these in place of `prompt`."""


class Refusal(TypedDict):
    """The run did not start. The exit status is 2."""

    refused: str
    """The cause and its fix."""


Stop = Literal[
    # Every ticket is done.
    "done",
    # The queue is empty, and a ticket is parked.
    "dry",
    # A round finished nothing and created nothing.
    "stalled",
    # The last round is used.
    "out_of_rounds",
    # The budget is spent.
    "over_budget",
    # Nothing can go on until a person acts.
    "blocked",
    # The user stopped it.
    "aborted",
    # Its tickets are filed, and no more was wanted.
    "planned",
    # It has a question for the user.
    "waiting",
] | str
"""Why a run ended."""


Outcome = Literal[
    # It passed its gates and checks.
    "verified",
    # It passed its gates, and no check was wanted.
    "accepted",
    # It cannot go on until a person acts.
    "blocked",
    # Its attempts are used up, or it could not land.
    "failed",
    # A check could not decide, or a gate could not run.
    "unverified",
    # The run ended first.
    "unfinished",
    # It could not be stopped.
    "stuck",
    # A replan dropped it, or the user declined the plan.
    "canceled",
]
"""How a ticket ended. It is also the ticket's label."""


Gate = Literal[
    # A new or changed test fails without the new code.
    "red",
    # Each old test still runs and is not weakened.
    "kept",
    # The `code` phase leaves the tests as they were.
    "frozen",
    # Only the card's files change.
    "scope",
    # The red tests pass, and nothing new fails.
    "green",
    # The linter has no new finding.
    "lint",
    # The whole suite has no new failure.
    "suite",
    # The repository's commit hooks accept the commit.
    "hook",
    # The card's Verify lines, the added checks and the verifier pass.
    "verify",
    # The reviewer passes the diff.
    "review",
    # The work applies and holds on top of what has landed.
    "land",
    # The work adds no key or password that deepwork knows.
    "secret",
    # Tests that the `code` phase never saw fail without its work, and pass with it.
    "held_out",
    # The ticket's tests notice wrong versions of its code and of their expectations.
    "mutation",
] | str
"""A condition that work must meet before it lands."""


GateResult = Literal[
    # It saw what it asks for.
    "held",
    # It saw the opposite, so the work does not land.
    "breached",
    # It asks nothing of this work, as Red asks nothing of a chore.
    "does_not_apply",
    # It has seen nothing, so the work does not land.
    "could_not_run",
]
"""What came of a gate."""


class GateReport(TypedDict):
    """One gate's line in a report."""

    gate: Gate
    """Which gate."""
    result: GateResult
    """What came of it."""
    summary: str
    """What it saw, on one line."""


class ReportedTicket(TypedDict):
    """One ticket's line in the report."""

    key: NotRequired[str]
    """Its key on the board."""
    id: NotRequired[str]
    """Its id in the plan; empty where there is none."""
    title: NotRequired[str]
    """Its title."""
    kind: NotRequired[Kind | None]
    """What kind of change it makes."""
    status: NotRequired[str]
    """Its lane."""
    outcome: NotRequired[Outcome | None]
    """How it ended, if it has."""
    commit: NotRequired[str | None]
    """Its commit on the run branch."""
    gate: NotRequired[Gate | None]
    """What last rejected it."""
    reasons: NotRequired[list[str]]
    """Why it did not pass."""
    gates: NotRequired[list[GateReport]]
    """The gates that its last attempt reached."""
    notes: NotRequired[list[str]]
    """What else a reader should weigh: a weaker proof, files that were left out."""
    branch: NotRequired[str | None]
    """Where its work is kept, if it did not land."""


class PhaseCost(TypedDict):
    """What the calls of one phase have cost for one ticket."""

    ticket: NotRequired[str]
    """The ticket. For a phase such as `plan`, the run's own."""
    phase: NotRequired[PhaseName]
    """The phase's name."""
    calls: NotRequired[int]
    """How often an agent was called for it."""
    continued: NotRequired[int]
    """How many of those calls continued an earlier one's session."""
    usd: NotRequired[float]
    """The price of the calls that have one, in US dollars."""
    complete: NotRequired[bool]
    """False if any call had no price, or was cut off."""
    input_tokens: NotRequired[int]
    """Tokens sent to models."""
    cached_tokens: NotRequired[int]
    """Those of the `input_tokens` that came from a provider's cache."""
    output_tokens: NotRequired[int]
    """Tokens that models wrote."""


class Cost(TypedDict):
    """What the run has spent."""

    usd: NotRequired[float]
    """The price of the calls that have one, in US dollars."""
    complete: NotRequired[bool]
    """False if any call had no price."""
    input_tokens: NotRequired[int]
    """Tokens sent to models."""
    cached_tokens: NotRequired[int]
    """Those of the `input_tokens` that came from a provider's cache."""
    output_tokens: NotRequired[int]
    """Tokens that models wrote."""
    calls: NotRequired[int]
    """How often an agent was called."""
    phases: NotRequired[list[PhaseCost]]
    """The same for each ticket and phase, in key order."""


class Report(TypedDict):
    """What `deepwork run --json` prints. A replacement orchestrator owes only `stop`."""

    run: NotRequired[str]
    """The key of the run's own ticket."""
    flow: NotRequired[Flow]
    """The workflow that it followed."""
    branch: NotRequired[str | None]
    """The run's branch, if it has one."""
    head: NotRequired[str | None]
    """The branch's commit that this report describes, while there is a branch."""
    stop: Stop
    """Why it ended."""
    rounds: NotRequired[int]
    """How many rounds it has run."""
    tickets: NotRequired[list[ReportedTicket]]
    """Its tickets, in key order."""
    cost: NotRequired[Cost]
    """What it has spent."""
    problems: NotRequired[list[str]]
    """What is wrong with the run as a whole, such as a suite that fails or a merge that did."""
    refused_hosts: NotRequired[list[str]]
    """The hosts, each with its port, that agents or set-up were not allowed to reach."""
    finish_error: NotRequired[str | None]
    """Why the user's choice for the branch was not carried out. It is among the `problems`
    too."""
    text: NotRequired[str]
    """The report for people, in Markdown."""


RunEnd = Refusal | Report
"""The orchestrator's answer: a report, or a refusal to start."""


class Question(TypedDict):
    """A design question."""

    question: str
    """What to ask the user."""
    options: NotRequired[list[str]]
    """Two or three approaches, the recommended one first."""


class PartialVerifyLine(TypedDict):
    """A command and what it must show."""

    run: list[str] | str
    """The command."""
    exit: NotRequired[int]
    """The exit status that it must end with; 0 if left out."""
    contains: NotRequired[str | None]
    """Text that one of its two streams must hold."""
    cwd: NotRequired[str | None]
    """The folder that it runs in, from the repository's top; the ticket's if left out."""


class PartialCard(TypedDict):
    """One ticket's work. Text that is not given is empty."""

    id: NotRequired[str]
    """Its name within the plan."""
    title: str
    """The work, in one line."""
    tier: NotRequired[Tier | None]
    """Whether it changes files or only reads."""
    kind: NotRequired[Kind | None]
    """What kind of change it makes; `feature` if left out."""
    depends_on: NotRequired[list[str]]
    """The tickets that must finish first: ids in a plan, and ticket keys on the board."""
    deliverable: NotRequired[str]
    """What exists once it is done."""
    files: NotRequired[list[str]]
    """The paths and globs that may change."""
    cwd: NotRequired[str | None]
    """The folder in which its commands run, from the repository's top. `files` stay relative to
    the top."""
    test_first: NotRequired[str]
    """The test to write and the failure to expect."""
    test: NotRequired[list[str] | str]
    """The command that runs that test."""
    implement: NotRequired[str]
    """How to go about it."""
    acceptance: NotRequired[str | list[Any] | dict[str, Any] | None]
    """Criteria that no command covers."""
    verify: NotRequired[Sequence[PartialVerifyLine | VerifyLine]]
    """Commands that must hold once it is done."""
    commit: NotRequired[str]
    """The commit's subject."""
    out_of_scope: NotRequired[str | list[Any] | dict[str, Any] | None]
    """What to leave alone."""
    drops: NotRequired[list[str]]
    """Tests that may stop running."""
    result_schema: NotRequired[str | list[Any] | dict[str, Any] | None]
    """The shape of the `result` that the agent hands in."""


class PartialPlan(TypedDict):
    """A goal and the tickets that reach it."""

    goal: NotRequired[str]
    """What the run is for. It also names the branch."""
    design: NotRequired[str]
    """The approach in a few sentences, which every ticket's agent reads."""
    setup: NotRequired[list[str] | str | None]
    """The command that installs what the tests need. If absent, it is detected; `[]` is none."""
    suite: NotRequired[list[str] | str | None]
    """The command that runs all tests. If absent, it is detected; `[]` is none."""
    lint: NotRequired[list[str] | str | None]
    """The command that runs the linter. If absent, it is detected; `[]` is none."""
    ticket: NotRequired[Sequence[PartialCard | Card]]
    """The tickets, in the order in which they should start."""


PlanAnswer = Question | PartialPlan | Plan
"""A planner's answer: a plan, or a question for the user."""


class PartialExtraFile(TypedDict):
    """A file outside the card that the agent says it had to change."""

    path: NotRequired[str]
    """From the repository's top."""
    why: NotRequired[str]
    """Why the ticket needs the change."""


class PartialNewItem(TypedDict):
    """More work that the goal needs."""

    title: NotRequired[str]
    """One line."""
    brief: NotRequired[str]
    """What is to be done, and why."""
    after: NotRequired[list[str]]
    """The keys, ids or titles of the tickets that it depends on."""


class PartialLooseEnd(TypedDict):
    """Something noticed that the goal does not need."""

    title: NotRequired[str]
    """One line."""
    brief: NotRequired[str]
    """What was noticed, and where."""


class TicketReport(TypedDict):
    """A lead's answer: how its ticket ended, and what to land."""

    outcome: Outcome
    """How the ticket ended."""
    commit: NotRequired[str | None]
    """For `verified` and `accepted`, the one commit on the job's base to land, with its final
    message. For other outcomes, the latest snapshot of the work, if there is one."""
    gate: NotRequired[Gate | None]
    """What last rejected it."""
    reasons: NotRequired[list[str]]
    """Why it did not pass."""
    gates: NotRequired[list[GateReport]]
    """The gates that its last attempt reached."""
    notes: NotRequired[list[str]]
    """What else a reader should weigh: a weaker proof, files that were left out."""
    flaky: NotRequired[list[str]]
    """The old tests that were seen both to fail and to pass."""
    attempt: NotRequired[int]
    """The number of its last attempt."""
    brief: NotRequired[str | None]
    """A fingerprint of the card and comments that this attempt was held to."""
    question: NotRequired[str]
    """What a blocked agent asks."""
    summary: NotRequired[str]
    """What its agent did."""
    result: NotRequired[Any]
    """What its agent handed in as `result`. The tickets that depend on it get this."""
    extra_files: NotRequired[Sequence[PartialExtraFile | ExtraFile]]
    """The files outside the card that had to change."""
    new_items: NotRequired[Sequence[PartialNewItem | NewItem]]
    """More work that the goal needs."""
    loose_ends: NotRequired[Sequence[PartialLooseEnd | LooseEnd]]
    """What was noticed that the goal does not need."""
    halted: NotRequired[str | None]
    """Why no agent can work until a person acts. No attempt was used."""


Opinion = Literal[
    # Nothing is wrong.
    "pass",
    # The ticket gets another attempt, and is told the reasons.
    "fail",
    # The check could not be made, so the ticket waits for a person.
    "unsure",
]
"""What a check concluded."""


class Verdict(TypedDict):
    """The document of a verifier, and of `verify`, `review`, `judge` and `critic`."""

    verdict: Opinion
    """What the check concluded."""
    reasons: NotRequired[list[str]]
    """Why it is no pass. One that begins `test:` sends the ticket back to its `tests` phase."""
    checks: NotRequired[Any]
    """What was checked, and what it showed."""
    new_items: NotRequired[Sequence[PartialNewItem | NewItem]]
    """More work that the goal needs."""
    loose_ends: NotRequired[Sequence[PartialLooseEnd | LooseEnd]]
    """What was noticed that the goal does not need."""
    halted: NotRequired[str | None]
    """Why no agent can work until a person acts. The run then ends as `blocked`."""


class PartialWork(TypedDict):
    """The document of `tests`, `code` and `work`."""

    status: NotRequired[Status]
    """How the phase went."""
    summary: NotRequired[str]
    """What was done, in a few sentences."""
    result: NotRequired[Any]
    """What was found or made, in the shape that the card's `result_schema` asks for."""
    evidence: NotRequired[Any]
    """What backs the result, in any shape."""
    question: NotRequired[str]
    """What a blocked agent asks."""
    extra_files: NotRequired[Sequence[PartialExtraFile | ExtraFile]]
    """The files outside the card that had to change."""
    held_out: NotRequired[list[str]]
    """From `tests`: the new files of tests that `code` is not to see."""
    card: NotRequired[Any]
    """From `tests` with `quick=on`: the ticket, in the shape that a plan gives one. Without it,
    or with `new_items`, the run is planned as usual."""
    new_items: NotRequired[Sequence[PartialNewItem | NewItem]]
    """More work that the goal needs."""
    loose_ends: NotRequired[Sequence[PartialLooseEnd | LooseEnd]]
    """What was noticed that the goal does not need."""


PhaseDocument = PartialWork | Work | Verdict | PlanAnswer
"""A worker's answer: the document of its phase. A custom phase may ask for any other."""

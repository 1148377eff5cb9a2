"""Measures what reusing worktrees saves: bench_worktrees.py BINARY [pool | build].

pool:  a ticket's worktree of 3,000 files from the pool, against `git worktree add`.
build: a later ticket's first `cargo test`, against a cold one in a plain worktree.
       It fetches the crate `regex`.
"""

import re
import statistics

from workbench import Project, card, main, module_card, show

FILES = 3000
TICKETS = 8

# Like a real agent, it runs the tests before it changes anything.
RUST_AGENT = """
if [ "$DEEPWORK_PHASE" = work ]; then
    python3 -c 'import subprocess, time
start = time.perf_counter()
subprocess.run(["cargo", "test", "--offline"], check=True, capture_output=True)
print(time.perf_counter() - start)' >> "$1/builds" || exit
    echo "// $DEEPWORK_ITEM" >> src/lib.rs
fi
"""

CRATE = {
    "Cargo.toml": '[package]\nname = "app"\nedition = "2021"\n[dependencies]\nregex = "1"\n',
    "src/lib.rs": '#[test]\nfn matches() { assert!(regex::Regex::new("a").is_ok()); }\n',
}


def measure_pool(project: Project) -> None:
    project.commit(filler=FILES)
    added = [project.timed("git", "worktree", "add", "--detach", f"../added-{n}") for n in range(TICKETS)]
    project.env["DEEPWORK_LOG"] = "debug"
    log = project.call(*project.run_words([module_card(f"module{n}") for n in range(TICKETS)], "--concurrency=1"))
    # The first ticket finds the pool empty.
    _, *reused = re.findall(r"the worktree of \S+-kan-\d+ took (\d+) µs", log)
    from_pool = statistics.median(int(micros) / 1e6 for micros in reused)
    show("a worktree from the pool", from_pool, "git worktree add", statistics.median(added))


def measure_build(project: Project) -> None:
    project.write(CRATE)
    project.call("cargo", "generate-lockfile")
    project.commit()
    tickets = [card(f"note{n}", kind="chore", files=["src/lib.rs"], test="cargo test") for n in range(4)]
    project.call("git", "worktree", "add", "--detach", "../plain")
    project.call("cargo", "fetch")
    cold = project.timed("cargo", "test", "--offline", "--manifest-path=../plain/Cargo.toml")
    project.commands["suite"] = "cargo test"
    project.call(*project.run_words(tickets, "--concurrency=1", "--verify=off", "--critic=off", agent=RUST_AGENT))
    _, *warm = map(float, (project.kit / "builds").read_text().split())
    show("a later ticket's build", statistics.median(warm), "a cold build", cold)


if __name__ == "__main__":
    main(__doc__, {"pool": measure_pool, "build": measure_build})

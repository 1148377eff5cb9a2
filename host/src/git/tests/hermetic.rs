//! Nothing that is written in one worktree, or in its caches, reaches a checkout.

use super::*;
use crate::policy::SandboxChoice;
use crate::sandbox::{Output, Process, Purpose};

/// Makes a test of each function for each back end.
macro_rules! on_every_back_end {
    ($($check:ident),* $(,)?) => {
        on_every_back_end!(@ bubblewrap, Bubblewrap, $(#[ignore = "needs bubblewrap"] $check)*);
        on_every_back_end!(@ landlock, Landlock, $($check)*);
        on_every_back_end!(@ off, Off, $($check)*);
    };
    (@ $name:ident, $choice:ident, $($(#[$attribute:meta])* $check:ident)*) => {
        mod $name {$(
            #[tokio::test]
            $(#[$attribute])*
            async fn $check() {
                super::$check(super::SandboxChoice::$choice).await;
            }
        )*}
    };
}

on_every_back_end!(
    a_checkout_gets_the_base_and_keeps_its_writes_to_itself,
    a_ticket_starts_from_the_base_and_keeps_its_caches,
    cargo_keeps_dependencies_warm_and_never_a_stale_build,
    a_virtual_environment_leads_to_its_own_checkout,
    a_checkout_is_not_reused_while_a_process_runs_there,
);

/// Notes `$1` in the worktree, in a build and in both parts of the caches.
const WRITE: &str = r#"mkdir -p node_modules target/debug/deps "$PIP_CACHE_DIR"; touch target/debug/.cargo-lock
    for place in node_modules target/debug/deps "$PIP_CACHE_DIR" "$CARGO_HOME/registry"
    do echo $1 >> "$place/note"; touch "$place/note-of-$1"; done"#;
/// Prints what each place of [`WRITE`] holds, once if they agree.
const READ: &str = r#"for place in node_modules target/debug/deps "$PIP_CACHE_DIR" "$CARGO_HOME/registry"
    do (cd "$place"; echo $(cat note) $(ls -d note-of-*)); done | uniq"#;

/// A repository and a sandbox, which may also read the folder `beside` it.
struct ConfinedRepo {
    repo: Fixture,
    sandbox: Sandbox,
}

impl ConfinedRepo {
    fn new(choice: SandboxChoice, script: &str) -> Self {
        let repo = Fixture::new(&format!("mkdir ../beside\n{script}"));
        let mut policy = Policy::default();
        policy.process.sandbox = choice;
        policy.process.read.push(repo.top.with_file_name("beside"));
        Self { repo, sandbox: Sandbox::new(Arc::new(policy)).unwrap() }
    }

    fn restart(self) -> Self {
        Self { repo: self.repo.restart(), ..self }
    }

    async fn checkout(&self) -> Worktree {
        self.repo.git.checkout(&self.repo.base).await.unwrap()
    }

    /// Makes a base of what `set_up` and then `suite` leave.
    async fn baseline(&self, set_up: &str, suite: &str) {
        let tree = self.repo.git.trusted_checkout(&self.repo.base).await.unwrap();
        self.run(&tree, Purpose::SetUp, set_up).await;
        self.repo.at(&tree).mark_prepared("base").await.unwrap();
        self.test(&tree, suite).await;
    }

    async fn run(&self, tree: &Worktree, purpose: Purpose, script: &str) -> String {
        let process = Process::new("sh").args(["-ec", script]).purpose(purpose).merge_output();
        let Output { status, stdout, .. } =
            self.sandbox.run(&tree.workspace(), process).await.unwrap();
        assert!(status.success(), "{script}\n{stdout}");
        stdout.trim_end().to_owned()
    }

    async fn test(&self, tree: &Worktree, script: &str) -> String {
        self.run(tree, Purpose::Command, script).await
    }

    async fn stamp(&self, tree: &Worktree) -> Option<String> {
        self.repo.at(tree).prepared().await.unwrap()
    }

    /// Sweeps all that is left, after which no layer may be.
    async fn end(self, layer: &str) {
        let Self { repo, .. } = self.restart();
        let layers = Path::new(layer).ancestors().find(|path| path.ends_with("layers")).unwrap();
        assert_ne!(sh(layers, "ls"), "");
        // A child that another test is starting shares the worktrees' leases for a moment.
        for _ in 0..1000 {
            collect_garbage(
                repo.git.location().clone(),
                Default::default(),
                std::time::Duration::MAX,
                false,
            )
            .await
            .unwrap();
            if repo.sh("ls ../worktrees").is_empty() {
                break;
            }
        }
        assert_eq!(sh(layers, "ls"), "");
        crate::disk::remove(layers.parent().unwrap()).unwrap();
    }
}

const LAYER: &str = "echo $PIP_CACHE_DIR";

fn write(note: &str) -> String {
    WRITE.replace("$1", note)
}

async fn a_checkout_gets_the_base_and_keeps_its_writes_to_itself(choice: SandboxChoice) {
    let confined = ConfinedRepo::new(choice, "touch Cargo.toml");
    confined.baseline(&write("base"), "mkdir dist; touch dist/built").await;
    let (first, beside) = (confined.checkout().await, confined.checkout().await);
    assert_eq!(confined.stamp(&first).await.as_deref(), Some("base"));
    confined.run(&first, Purpose::SetUp, &write("lease")).await;
    confined.repo.at(&first).mark_prepared("lease").await.unwrap();
    let seen = confined.test(&first.read_only(), READ).await;
    assert_eq!(seen, "base lease note-of-base note-of-lease");
    assert_eq!(confined.test(&beside, READ).await, "base note-of-base");

    let root = first.root().to_owned();
    drop(first);
    let next = confined.checkout().await;
    assert_eq!((next.root(), confined.stamp(&next).await.as_deref()), (&*root, Some("base")));
    assert!(!root.join("dist").exists());
    assert_eq!(confined.test(&next, READ).await, "base note-of-base");
    assert_eq!(confined.run(&next, Purpose::SetUp, READ).await, "base note-of-base");
    if choice != SandboxChoice::Off {
        confined.test(&beside, r#"! (echo lease >> "$CARGO_HOME/registry/note")"#).await;
    }
    drop((next, beside));

    let confined = confined.restart();
    let later = confined.checkout().await;
    let cached = r#"cat "$PIP_CACHE_DIR/note" "$CARGO_HOME/registry/note"; ls"#;
    assert_eq!(confined.test(&later, cached).await, "base\nbase\nCargo.toml\nfile");
    let layer = confined.test(&later, LAYER).await;
    drop(later);
    confined.end(&layer).await;
}

async fn a_ticket_starts_from_the_base_and_keeps_its_caches(choice: SandboxChoice) {
    let confined = ConfinedRepo::new(choice, "touch Cargo.toml");
    confined.baseline(&write("base"), "").await;
    let (branch, tree) = confined.repo.ticket("a").await;
    confined.run(&tree, Purpose::Agent, &write("agent")).await;
    assert_eq!(confined.test(&confined.checkout().await, READ).await, "base note-of-base");
    drop((branch, tree));

    let confined = confined.restart();
    let tree = confined.repo.branches.side("a").unwrap().worktree().await.unwrap();
    assert_eq!(confined.test(&tree, READ).await, "base agent note-of-agent note-of-base");
    let layer = confined.test(&tree, LAYER).await;
    drop(tree);
    confined.end(&layer).await;
}

async fn cargo_keeps_dependencies_warm_and_never_a_stale_build(choice: SandboxChoice) {
    let confined = ConfinedRepo::new(
        choice,
        r#"for name in dep added; do (git init -q ../beside/$name; cd ../beside/$name; mkdir src
            printf '[package]\nname = "%s"\nedition = "2021"\n' $name > Cargo.toml; touch src/lib.rs
            git add -A; git -c user.name=A -c user.email=a@example.com commit -qm First); done
        printf '[package]\nname = "app"\nedition = "2021"\n[workspace]\n[dependencies]\n' > Cargo.toml
        echo "dep.git = 'file://${PWD%/*}/beside/dep'" >> Cargo.toml; mkdir src
        echo 'fn main() { println!("{} one", env!("CARGO_MANIFEST_DIR")); }' > src/main.rs"#,
    );
    let (repo, run) = (&confined.repo, "cargo run");
    let main = repo.sh("sed s/one/two/ src/main.rs");
    let changed = repo.with_file(&repo.base, "src/main.rs", &main).await;
    // These files are older than the base's build, which is of other ones.
    let early = repo.git.checkout(&changed).await.unwrap();
    confined.baseline("cargo fetch", run).await;
    drop(early);
    for (commit, word) in [(&changed, "two"), (&changed, "two"), (&repo.base, "one")] {
        let tree = repo.git.checkout(commit).await.unwrap();
        assert_eq!(confined.test(&tree, "find target -name app").await, "");
        let output = confined.test(&tree, run).await;
        assert!(output.ends_with(&format!("{} {word}", tree.root().display())), "{output}");
        assert!(!output.contains("Compiling dep") && !output.contains("warning"), "{output}");
    }

    let manifest = repo.sh("cat Cargo.toml; tail -1 Cargo.toml | sed s/dep/added/g");
    let adds = repo.with_file(&repo.base, "Cargo.toml", &manifest).await;
    let tree = repo.git.checkout(&adds).await.unwrap();
    confined.run(&tree, Purpose::SetUp, "cargo fetch").await;
    let output = confined.test(&tree, run).await;
    assert!(output.contains("Compiling added"), "{output}");
    assert_eq!(output.contains("Compiling dep"), choice != SandboxChoice::Bubblewrap, "{output}");
    let layer = confined.test(&tree, LAYER).await;
    drop(tree);
    confined.test(&repo.git.checkout(&adds).await.unwrap(), "! cargo run").await;
    confined.end(&layer).await;
}

async fn a_virtual_environment_leads_to_its_own_checkout(choice: SandboxChoice) {
    let confined = ConfinedRepo::new(choice, "mkdir src; echo 'print(1)' > src/app.py");
    let install = r#"python3 -m venv --without-pip .venv
        echo "$PWD/src" > "$(echo .venv/lib/*/site-packages)/app.pth"
        printf '#!%s/.venv/bin/python\nimport app\n' "$PWD" > .venv/bin/app; chmod +x .venv/bin/app"#;
    confined.baseline(install, ".venv/bin/app").await;
    let changed = confined.repo.with_file(&confined.repo.base, "src/app.py", "print(2)\n").await;
    let tree = confined.repo.git.checkout(&changed).await.unwrap();
    assert_eq!(confined.stamp(&tree).await.as_deref(), Some("base"));
    assert_eq!(confined.test(&tree, ".venv/bin/app").await, "2");

    // A ticket's path has another length.
    let (_, ticket) = confined.repo.ticket("a").await;
    assert_eq!((confined.stamp(&ticket).await, &*files_in(&ticket)), (None, "file src/app.py"));
    let layer = confined.test(&tree, LAYER).await;
    drop((tree, ticket));
    confined.end(&layer).await;
}

async fn a_checkout_is_not_reused_while_a_process_runs_there(choice: SandboxChoice) {
    let confined = ConfinedRepo::new(choice, "");
    let tree = confined.checkout().await;
    let (root, layer) = (tree.root().to_owned(), confined.test(&tree, LAYER).await);
    let child = confined.sandbox.spawn(&tree.workspace(), Process::new("cat")).await.unwrap();
    drop(tree);
    let other = confined.checkout().await;
    assert_ne!(other.root(), root);
    drop(child);
    assert_eq!(confined.checkout().await.root(), root);
    drop(other);
    confined.end(&layer).await;
}

/// Runs `test` offline in two checks, with no set-up but the baseline's. Returns what it said.
async fn from_the_base(project: &str, set_up: &str, test: &str) -> String {
    let mut said = String::new();
    for choice in [SandboxChoice::Bubblewrap, SandboxChoice::Landlock] {
        let confined = ConfinedRepo::new(choice, project);
        confined.baseline(set_up, test).await;
        for _ in 0..2 {
            let tree = confined.checkout().await;
            assert_eq!(confined.stamp(&tree).await.as_deref(), Some("base"));
            said += &confined.test(&tree, test).await;
        }
        let layer = confined.test(&confined.checkout().await, LAYER).await;
        confined.end(&layer).await;
    }
    said
}

#[tokio::test]
#[ignore = "needs bubblewrap and crates.io"]
async fn a_crate_with_a_build_script_is_not_built_again() {
    let project = r#"mkdir src; echo 'pub use anyhow;' > src/lib.rs
        printf '[package]\nname = "app"\nedition = "2021"\n[workspace]\n' > Cargo.toml
        printf '[dependencies]\nanyhow = "1"\n' >> Cargo.toml"#;
    let said = from_the_base(project, "cargo fetch", "cargo test --lib").await;
    assert!(!said.contains("Compiling anyhow") && !said.contains("warning"), "{said}");
}

#[tokio::test]
#[ignore = "needs bubblewrap, npm, pnpm and their registry"]
async fn node_packages_come_from_the_base() {
    let project = r#"echo '{"scripts": {"test": "semver 1.2.3"}, "dependencies": {"semver": "7"}}' > package.json"#;
    for tool in ["npm", "pnpm"] {
        from_the_base(project, &format!("{tool} install"), &format!("{tool} run test")).await;
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap and go"]
async fn a_go_module_is_not_built_again() {
    let project = r#"(cd ../beside; module=example.com/dep@v1.0.0; served=example.com/dep/@v/v1.0.0
            mkdir -p $module ${served%/*}; echo 'package dep' > $module/dep.go
            echo 'module example.com/dep' | tee $module/go.mod > $served.mod
            echo '{"Version": "v1.0.0"}' > $served.info
            python3 -c "import zipfile as z; f = z.ZipFile('$served.zip', 'w')
for name in 'dep.go', 'go.mod': f.write('$module/' + name)
f.close()")
        printf 'module app\nrequire example.com/dep v1.0.0\n' > go.mod
        printf 'package app\nimport _ "example.com/dep"\n' > app.go
        echo "GOSUMDB=off GOPROXY=file://${PWD%/*}/beside go mod tidy" > fetch
        GOFLAGS=-modcacherw GOMODCACHE=${PWD%/*}/modules sh fetch"#;
    let said = from_the_base(project, "sh fetch", "go build -v ./...").await;
    assert!(said.contains("app") && !said.contains("dep"), "{said}");
}

#[tokio::test]
#[ignore = "needs bubblewrap, uv and PyPI"]
async fn a_uv_project_imports_its_own_checkout() {
    let project = r#"mkdir -p src/app; touch src/app/__init__.py
        printf '[project]\nname = "app"\nversion = "1"\ndependencies = ["pytest"]\n' > pyproject.toml
        printf '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n' >> pyproject.toml
        printf 'import app, os\ndef test(): assert app.__file__.startswith(os.getcwd())\n' > test_app.py"#;
    from_the_base(project, "uv sync", "uv run --no-sync pytest; uv run pytest").await;
}

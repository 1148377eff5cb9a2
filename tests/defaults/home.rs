//! What set-up puts in its home reaches the tests, and nothing else that is written in one does.

use std::os::unix::fs::PermissionsExt;

use super::SECRET;
use crate::git_tools::sh;
use crate::support::{Project, assert_says, json, python};

/// Makes the wheel of a module `dep`, whose `answer()` is 1 and is printed by the program `dep`.
const WHEEL: &str = r#"import zipfile
with zipfile.ZipFile("dep-1-py3-none-any.whl", "w") as wheel:
    wheel.writestr("dep.py", "def answer(): return 1\ndef main(): print(answer())\n")
    wheel.writestr("dep-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: dep\nVersion: 1\n")
    wheel.writestr("dep-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    wheel.writestr("dep-1.dist-info/entry_points.txt", "[console_scripts]\ndep = dep:main\n")
    wheel.writestr("dep-1.dist-info/RECORD", "")
"#;

impl Project {
    fn with_set_up(script: &str) -> Self {
        let mut p = Self::new();
        p.commit(&[("setup.sh", script)]);
        p.plan["setup"] = json!(["sh", "-e", "setup.sh"]);
        p
    }

    fn commit_wheel(&self) {
        sh(self, &shell_words::join([python::program(), "-c", WHEEL]));
        self.commit(&[]);
    }
}

/// A module whose answer is in a file of the home.
fn reads(name: &str) -> String {
    format!(
        "import os\ndef answer():\n    return int(open(os.path.expanduser('~/{name}')).read())\n"
    )
}

fn everything_finds_what_set_up_left(back_end: &str) {
    let mut p = Project::with_set_up("mkdir ~/.tool; echo 1 > ~/.tool/x");
    let found = "grep -q 1 ~/.tool/x";
    p.write(&[(".git/hooks/pre-commit", &format!("#!/bin/sh\n{found}"))]);
    let hook = p.root.join(".git/hooks/pre-commit");
    std::fs::set_permissions(hook, PermissionsExt::from_mode(0o755)).unwrap();
    p.plan["lint"] = json!(["sh", "-c", format!("{found} && echo lint >> {}", p.sight())]);
    p.ticket("one")["verify"] = json!([{ "run": ["sh", "-c", found] }]);
    let agent = format!("{found} && echo agent >> {}", p.sight());
    p.agent("one", "code", json!([{ "write": { "one.py": reads(".tool/x") }, "sh": agent }]));
    p.assert_all_land(&["--sandbox", back_end]);
    assert_says(p.seen(), "agent\nlint");
    assert!(!p.home.join(".tool").exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn under_bubblewrap_everything_finds_what_set_up_left() {
    everything_finds_what_set_up_left("bubblewrap");
}

#[test]
#[ignore = "needs Linux 6.7"]
fn under_landlock_everything_finds_what_set_up_left() {
    everything_finds_what_set_up_left("landlock");
}

#[test]
fn a_download_is_made_once_and_only_the_baselines_set_up_can_change_it() {
    let mut p = Project::with_set_up("");
    let download = "mkdir -p ~/.cache/tool; cd ~/.cache/tool; echo 1 > x; ln -s $PWD/x link";
    let script =
        format!("cat ~/.cache/tool/link >> {0} || ({download}; echo new >> {0})", p.sight());
    p.commit(&[("setup.sh", &script)]);
    let suite = "python3 -m unittest && mkdir ~/.cache/own && touch ~/.cache/tool/of-suite";
    p.plan["suite"] = json!(["sh", "-c", suite]);
    p.ticket("one");
    let spoil = "echo 0 > ~/.cache/tool/x";
    let module = reads(".cache/tool/link") + "answer(), os.system('echo 1 > ~/.cache/tool/y')";
    p.agent("one", "code", json!([{ "write": { "one.py": module }, "sh": spoil }]));
    p.plan["ticket"][0]["verify"] = json!([{ "run": ["sh", "-c", "! test -e ~/.cache/tool/y"] }]);
    p.assert_all_land(&[]);
    let first = p.seen();
    assert!(first.starts_with("new\n") && first.matches("new").count() == 1, "{first}");

    p.commit(&[("setup.sh", &format!("(ls ~/.cache/*; cat ~/.cache/tool/link) > {}", p.sight()))]);
    p.assert_all_land(&[]);
    assert_says(p.seen(), "x\n1\n");
    assert!(!p.seen().contains('y') && !p.seen().contains("own"), "{}", p.seen());
}

#[test]
fn a_copy_of_the_project_in_the_home_is_made_from_each_commit() {
    let mut p = Project::with_set_up("test -e ~/.app || (mkdir ~/.app; cp value ~/.app)");
    p.commit(&[("value", "1"), ("base.py", &reads(".app/value"))]);
    p.card(json!({ "id": "tidy", "title": "Tidy", "kind": "chore", "files": ["value"] }));
    p.agent("tidy", "work", json!([{ "write": { "value": "2" } }]));
    p.assert_stopped_by("tidy", "green", &[]);
}

#[test]
fn no_token_stays_in_the_home() {
    let mut p =
        Project::with_set_up("mkdir -p ~/.cache; cp -n ~/.npmrc ~/.m2/settings.xml ~/.cache");
    let login = format!("<servers><server><password>{SECRET}</password></server></servers>");
    p.write(&[
        ("../home/.npmrc", &format!("//r.invalid/:_authToken={SECRET}\n")),
        ("../home/.m2/settings.xml", &format!("<settings>{login}<mirrors/></settings>")),
    ]);
    let caches = p.folder.join("caches");
    p.env.insert("XDG_CACHE_HOME".into(), caches.clone().into());
    p.ticket_that_runs("one", &format!("grep -Rh . ~ > {}", p.sight()));
    p.assert_all_land(&[]);
    p.deepwork(&["exec", "--set-up", "--", "sh", "setup.sh"]).exits(0);
    assert_says(p.seen(), "_authToken=xxx");
    assert_says(p.seen(), "<settings><mirrors/></settings>");
    assert!(!p.seen().contains(SECRET));
    assert_eq!(
        p.command("grep").args(["-rq", SECRET]).arg(caches).status().unwrap().code(),
        Some(1)
    );
}

#[test]
#[ignore = "needs pip"]
fn pip_installs_for_the_user_beside_the_users_own_packages() {
    let pip = format!("{} -m pip install --user --break-system-packages -q", python::program());
    let mut p = Project::with_set_up(&format!("{pip} --no-index ./*.whl"));
    p.commit_wheel();
    let users = format!("$({} -m site --user-site)", python::program());
    sh(&p, &format!("mkdir -p {users}; touch {users}/users_own.py"));
    p.ticket("one")["verify"] = json!([{ "run": ["dep"], "contains": "1" }]);
    p.script["one.code"][0]["write"]["one.py"] =
        json!("import users_own\nfrom dep import answer\n");
    p.assert_all_land(&[]);
}

#[test]
#[ignore = "needs poetry"]
fn poetrys_environment_leads_to_the_code_under_test() {
    let mut p = Project::empty();
    p.commit_wheel();
    let manifest = "[tool.poetry]\nname = 'app'\nversion = '1'\n[tool.poetry.dependencies]\n\
                    python = '^3.9'\ndep = { path = 'dep-1-py3-none-any.whl' }\n";
    p.write(&[("pyproject.toml", manifest), ("src/app/__init__.py", "")]);
    sh(&p, "poetry lock");
    p.commit(&[]);
    p.plan["setup"] = json!("poetry install");
    p.plan["suite"] = json!("poetry run python -m unittest");
    p.plan["lint"] = json!([]);
    let card = p.ticket("app");
    (card["files"], card["test"]) =
        (json!(["src", "test_app.py"]), json!("poetry run python -m unittest test_app"));
    let code = json!({ "src/app/__init__.py": "from dep import answer\n" });
    p.agent("app", "code", json!([{ "write": code }]));
    p.assert_all_land(&[]);
}

#[test]
#[ignore = "needs ruby"]
fn a_gem_that_set_up_installs_for_the_user_is_found_and_so_are_the_users_own() {
    let mut p = Project::new();
    let spec = "Gem::Specification.new('dep', '1') { |s| s.summary = 'x'; s.authors = ['x']; \
                s.files = ['lib/dep.rb'] }";
    p.write(&[("dep.gemspec", spec), ("lib/dep.rb", "puts 'loaded'")]);
    let own = "sed s/dep/own/g dep.gemspec > own.gemspec; cp lib/dep.rb lib/own.rb
        gem build own.gemspec; gem install --local --install-dir ~/gems own-1.gem";
    sh(&p, &format!("{own}; gem build dep.gemspec; rm -r lib"));
    let path = format!("{}/gems/bin:{}", p.home.display(), p.env["PATH"].display());
    p.env.insert("PATH".into(), path.into());
    let install = ["exec", "--set-up", "gem", "install", "--local", "--user-install", "dep-1.gem"];
    p.deepwork(&install).exits(0);
    let loaded = p.deepwork(&["exec", "--", "ruby", "-e", "require 'dep'; require 'own'"]);
    assert_eq!(loaded.exits(0).stdout, "loaded\nloaded\n");
}

#[test]
#[ignore = "needs java"]
fn java_has_the_home_and_the_temporary_folder_and_keeps_the_users_options() {
    let mut p = Project::new();
    let odd = p.folder.join("Zoe's \"tmp\"");
    std::fs::create_dir(&odd).unwrap();
    p.env.insert("TMPDIR".into(), odd.into());
    p.env.insert("JAVA_TOOL_OPTIONS".into(), "-Dmine=kept".into());
    let policy = p.kit_file("policy.toml", "[process]\nenv = ['JAVA_TOOL_OPTIONS']");
    let script = r#"java -XshowSettings:properties -version 2>&1 | grep -cF -e "mine = kept" \
        -e "user.home = $HOME" -e "java.io.tmpdir = $TMPDIR" -e "https.proxyHost = 127.0.0.1""#;
    let flags = ["exec", "--policy", &policy, "--allow-host=a.invalid"];
    assert_eq!(p.deepwork(&[&flags[..], &["--", "sh", "-c", script]].concat()).stdout, "4\n");
}

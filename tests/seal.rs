//! Sealed builds.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::{Finished, Project};

const POLICY: &str = "version = 1\n[process]\nprograms = ['sh']\nnetwork = 'none'\nread = ['sdk']";

/// Seals [`POLICY`] with no toolchain in reach, and returns the new executable.
fn seal(p: &Project, flags: &[&str]) -> String {
    p.write(&[("../kit/sdk/inner/file", "sdk")]);
    let (policy, output) = (p.kit_file("policy.toml", POLICY), p.kit_file("sealed", ""));
    let mut command = p.command(&p.binary);
    command.env("PATH", "").args(["seal", "--policy", &policy, "--output", &output]).args(flags);
    Finished::from(command.output().unwrap()).exits(0);
    fs::remove_file(policy).unwrap();
    output
}

/// A changed copy of an executable. `cp` writes it, because a file that this process has open for
/// writing stays busy in the children that other tests fork meanwhile.
fn altered(p: &Project, executable: &str, change: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut bytes = fs::read(executable).unwrap();
    change(&mut bytes);
    let (draft, copy) = (p.kit_file("draft", bytes), format!("{executable}-altered"));
    assert!(p.command("cp").args([&draft, &copy]).status().unwrap().success());
    fs::set_permissions(&copy, fs::Permissions::from_mode(0o755)).unwrap();
    copy
}

#[test]
fn no_flag_widens_it_and_any_may_narrow_it() {
    let mut p = Project::outside_git();
    p.binary = seal(&p, &[]).into();
    let exec = |flags: &[&str]| p.deepwork(&[&["exec"], flags, &["sh", "-c", "echo ran"]].concat());
    let narrower = p.kit_file("narrower.toml", POLICY.replace("['sdk']", "[]"));
    let inner = format!("--allow-read={}/sdk/inner", p.kit.display());
    for flag in ["--sandbox=auto", "--sandbox=landlock", &inner, &format!("--policy={narrower}")] {
        assert_eq!(exec(&[flag]).exits(0).stdout, "ran\n");
    }
    let older = p.kit_file("older.toml", format!("{POLICY}\nlandlock_abi = 1"));
    for (flag, key) in [
        ("--sandbox=off", "process.sandbox"),
        ("--policy=default", "process.programs"),
        (&format!("--policy={older}"), "process.landlock_abi"),
        (&format!("{inner}/../.."), "process.read"),
        (&inner.replace("read", "write"), "process.write"),
    ] {
        assert_eq!(exec(&[flag]).refused(&["sealed", key]).stdout, "");
    }
    p.deepwork(&["exec", "true"]).refused(&["`programs`"]);
    p.deepwork(&["seal", "--output=again"]).refused(&["cannot seal again"]);
    assert!(!p.root.join("again").exists());
}

#[test]
fn no_variable_widens_it() {
    let mut p = Project::outside_git();
    p.write(&[("../private/file", "canary")]);
    let private = p.folder.join("private");
    let path = format!("{}:{}", p.env["PATH"].display(), private.display());
    p.env.extend([("PATH".into(), path.into()), ("SSL_CERT_DIR".into(), private.into())]);
    let look = ["exec", "sh", "-c", "cat ../private/file"];
    assert_eq!(p.deepwork(&look).stdout, "canary");
    p.binary = seal(&p, &[]).into();
    assert_eq!(p.deepwork(&look).exits(1).stdout, "");
}

#[test]
fn the_sandbox_cannot_be_sealed_off() {
    let p = Project::outside_git();
    p.deepwork(&["seal", "--sandbox=off", "--output=sealed"]).refused(&["always confines"]);
    assert!(!p.root.join("sealed").exists());
}

#[test]
fn a_damaged_payload_is_refused_and_never_leaves_an_open_build() {
    let p = Project::outside_git();
    let sealed = seal(&p, &[]);
    let host = fs::metadata(&p.binary).unwrap().len() as usize;
    let edit_policy = |bytes: &mut Vec<u8>| {
        let at = bytes[host..].windows(4).position(|word| word == b"1800").unwrap();
        bytes[host + at] = b'9';
    };
    type Damage<'a> = &'a dyn Fn(&mut Vec<u8>);
    let damages: [Damage<'_>; 4] = [
        &edit_policy,
        &|bytes| bytes.truncate(bytes.len() - 1),
        &|bytes| bytes.truncate(host),
        &|bytes| bytes.push(0),
    ];
    for damage in damages {
        let damaged = altered(&p, &sealed, damage);
        let ran = p.command(&damaged).args(["--json", "exec", "sh", "-c", ":"]).output().unwrap();
        assert!(Finished::from(ran).refused(&["damaged"]).json()["error"].is_string());
        p.deepwork(&["seal", "inspect", &damaged]).refused(&["damaged"]);
    }
}

#[test]
fn a_signature_shows_who_sealed_the_whole_file() {
    let p = Project::outside_git();
    let keygen = |file| p.deepwork(&["seal", "keygen", file]).exits(0).stdout.trim().to_owned();
    let (ours, theirs) = (keygen("our.key"), keygen("their.key"));
    p.deepwork(&["seal", "keygen", "our.key"]).refused(&["name a new file"]);
    p.deepwork(&["seal", "--key=our.key", "--output=our.key"]).refused(&["is no program"]);
    assert_eq!(fs::metadata(p.root.join("our.key")).unwrap().permissions().mode() & 0o077, 0);
    let inspect = |file: &str, key: &str| p.deepwork(&["seal", "inspect", file, "--signer", key]);

    inspect(&seal(&p, &[]), &ours).refused(&["not signed"]);
    let sealed = seal(&p, &["--key=our.key"]);
    assert!(inspect(&sealed, &ours).exits(0).stdout.contains("programs = [\"sh\"]"));
    assert_eq!(p.json(&["seal", "inspect", &sealed])["signer"], ours);
    inspect(&sealed, &theirs).refused(&["expected the signer"]);
    let other_host = altered(&p, &sealed, |bytes| bytes[9] ^= 1);
    inspect(&other_host, &ours).refused(&["changed after it was signed"]);
    inspect(p.binary.to_str().unwrap(), &ours).refused(&["not a sealed build"]);
    let public = p.kit_file("public", &ours);
    p.deepwork(&["seal", "--output=x", "--key", &public]).refused(&["not a signing key"]);
}

#[test]
fn it_holds_no_secret() {
    let mut p = Project::outside_git();
    p.env.insert("API_KEY".into(), "canary".into());
    p.deepwork(&["seal", "keygen", "our.key"]).exits(0);
    let policy = p.kit_file("p.toml", "process.env = ['API_KEY']");
    p.deepwork(&["seal", "--policy", &policy, "--key=our.key", "--output=sealed"]).exits(0);
    let read = |file: &Path| fs::read(p.root.join(file)).unwrap();
    let payload = read("sealed".as_ref()).split_off(read(&p.binary).len());
    let key = String::from_utf8(read("our.key".as_ref())).unwrap();
    let secret = key.trim().rsplit(':').next().unwrap();
    let text = format!("{} {}", String::from_utf8_lossy(&payload), hex::encode(&payload));
    assert!(text.contains("API_KEY") && !text.contains("canary") && !text.contains(secret));
}

#[test]
fn no_config_file_widens_it() {
    let mut p = Project::new();
    p.ticket("one");
    let flags = p.allow_flags();
    let flags: Vec<_> = flags.iter().map(String::as_str).collect();
    p.binary = seal(&p, &flags).into();
    for (config, cause) in [
        ("sandbox = 'off'", "process.sandbox"),
        ("allow_write = ['~']", "process.write"),
        ("policy = 'default'", "process.programs"),
        ("agent_env = ['SOME_TOKEN']", "SOME_TOKEN"),
        ("notify = 'sh'", "not confined"),
        ("check = 'other.wasm'", "other.wasm"),
    ] {
        p.write(&[("../home/.config/deepwork/config.toml", config)]);
        p.try_run(&[]).refused(&["sealed", cause]);
    }
    assert!(p.calls("*", "*").is_empty());
}

#[test]
fn it_runs_in_the_repository_whose_check_it_holds() {
    let mut p = Project::new();
    p.ticket("one");
    fs::write(p.root.join("check.wasm"), include_bytes!("fixtures/no-todo-1.0.0.wasm")).unwrap();
    p.commit(&[("deepwork.toml", "check = 'check.wasm'")]);
    let (output, mut seal) = (p.kit_file("sealed", ""), p.command(&p.binary));
    seal.args(["seal", "--output", &output]).args(p.allow_flags());
    Finished::from(seal.output().unwrap()).exits(0);
    p.binary = output.into();
    p.assert_all_land(&[]);
    p.commit(&[("deepwork.toml", "check = { file = 'check.wasm', settings.word = 'other' }")]);
    p.try_run(&[]).refused(&["sealed", "check.wasm"]);
}

#[test]
fn it_runs_its_own_components_and_loads_no_other() {
    const LEAD: &[u8] = include_bytes!("components/rogue-lead.wasm");
    let mut p = Project::new();
    p.ticket("trespass");
    let (lead, output) = (p.kit_file("mine.wasm", LEAD), p.kit_file("sealed", ""));
    let seal = |role: &str| {
        let mut command = p.command(&p.binary);
        command.args(["seal", "--json", "--output", &output]).args(p.allow_flags());
        Finished::from(command.arg(format!("--component={role}={lead}")).output().unwrap())
    };
    seal("planner").refused(&["mine.wasm", "planner"]);
    assert_eq!(seal("lead").exits(0).json()["components"][0]["name"], "mine.wasm");

    p.binary = output.into();
    p.try_run(&["--component", &format!("lead={lead}")]).refused(&["sealed"]);
    p.try_run(&["--check", &lead]).refused(&["sealed"]);
    fs::remove_file(lead).unwrap();
    let report = p.run(&["--max-rounds=1"], 1);
    assert!(report.ticket("trespass")["reasons"].to_string().contains("kanban.write"));
}

#[test]
fn the_example_goes_from_a_policy_to_a_proof() {
    let p = Project::outside_git();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/sealed-build/walkthrough.sh");
    let path = format!("{}:{}", p.binary.with_file_name("").display(), p.env["PATH"].display());
    let ran = p.command("sh").args([script, "walk"]).env("PATH", path).output().unwrap();
    let printed = Finished::from(ran).exits(0).stdout;
    assert!(printed.contains("1 of 1 commits proved"), "{printed}");
}

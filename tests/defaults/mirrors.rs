//! The user's mirrors and certificates work in set-up, and a repository opens no file of theirs.

use super::SECRET;
use super::registries::Registry;
use crate::git_tools::sh;
use crate::support::{Project, assert_says, json};

fn mirror(p: &Project, args: &[&str]) -> Registry {
    Registry::serve(p, include_str!("mirror.py"), args)
}

#[test]
#[ignore = "needs maven and Debian's Maven repository"]
fn maven_works_offline_with_what_it_got_from_the_users_mirror() {
    let mut p = Project::new();
    let served = mirror(&p, &["/usr/share/maven-repo", &format!("me:{SECRET}")]);
    let settings = format!(
        "<settings><localRepository>${{user.home}}/mine</localRepository><servers><server>\
         <id>work</id><username>me</username><password>${{env.WORK_PASSWORD}}</password></server>\
         </servers><mirrors><mirror><id>work</id><mirrorOf>*</mirrorOf><url>{}</url></mirror>\
         </mirrors></settings>",
        served.url
    );
    p.write(&[("../home/.m2/settings.xml", &settings)]);
    p.env.insert("WORK_PASSWORD".into(), SECRET.into());
    let project = "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId>\
                   <artifactId>app</artifactId><version>1</version></project>";
    p.commit(&[("pom.xml", project)]);
    let goal = "org.apache.maven.plugins:maven-resources-plugin:3.3.0:resources";
    (p.plan["setup"], p.plan["lint"]) = (json!(["mvn", "-q", goal]), json!([]));
    p.ticket_that_runs("one", &format!("cat ~/.m2/settings.xml > {}", p.sight()))["verify"] =
        json!([{ "run": ["mvn", "--offline", goal], "contains": "BUILD SUCCESS" }]);
    p.assert_all_land(&[]);
    assert_says(p.seen(), &served.url);
    assert!(!p.seen().contains(SECRET));
    assert!(!p.home.join("mine").exists() && !p.home.join(".m2/repository").exists());
}

#[test]
#[ignore = "needs bubblewrap, gradle and Debian's Maven repository"]
fn gradle_works_offline_and_keeps_no_token_of_the_users_init_script() {
    let mut p = Project::new();
    let served = mirror(&p, &["/usr/share/maven-repo", &format!("me:{SECRET}")]);
    let script = format!(
        "allprojects {{ repositories {{ maven {{ url = '{}'; allowInsecureProtocol = true
            credentials {{ username = repoUser; password = '{SECRET}' }} }} }} }}",
        served.url
    );
    let build = "configurations { used }\ndependencies { used 'junit:junit:4.x' }
        def found = configurations.used; tasks.register('list') { doLast { println found.files } }";
    p.write(&[
        ("../home/.gradle/init.d/work.gradle", &script),
        ("../home/.gradle/gradle.properties", "repoUser=me"),
        ("build.gradle", build),
        ("settings.gradle", ""),
    ]);
    let caches = p.folder.join("caches");
    p.env.insert("XDG_CACHE_HOME".into(), caches.clone().into());
    p.deepwork(&["exec", "--set-up", "--", "gradle", "list"]).exits(0);
    let offline = p.deepwork(&["exec", "--", "gradle", "--offline", "list"]).exits(0);
    assert_says(offline.stdout, "junit-4.x.jar");
    // A scrubbed copy would show that the compiled script had it.
    let scrubbed = "x".repeat(SECRET.len());
    let search = ["-rq", "--include=*.class", "-e", SECRET, "-e", &scrubbed];
    assert_eq!(p.command("grep").args(search).arg(caches).status().unwrap().code(), Some(1));
}

#[test]
#[ignore = "needs bubblewrap, npm, pip and openssl"]
fn a_certificate_that_the_users_settings_name_is_trusted() {
    let mut p = Project::new();
    for name in ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"] {
        p.env.remove(name);
    }
    let make = "mkdir -p ~/certs ~/served/simple/dep ~/served/index/3/d; cd ~/certs
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mirror \
            -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out 'work ca.pem'";
    sh(&p, make);
    let [folder, certificate, key] = ["served", "certs/work ca.pem", "certs/key.pem"]
        .map(|name| p.home.join(name).display().to_string());
    let served = mirror(&p, &[&folder, "", &certificate, &key]);
    let url = &served.url;
    let versions = json!({ "dist-tags": { "latest": "4.7.1" }, "versions": { "4.7.1": {} } });
    let entry = json!({ "name": "dep", "vers": "4.7.1", "deps": [], "features": {}, "cksum": "0".repeat(64) });
    let cargo = format!(
        "http.cainfo = 'certs/work ca.pem'\nsource.crates-io.replace-with = 'work'\n\
         source.work.registry = 'sparse+{url}/index/'"
    );
    p.write(&[
        ("../home/served/dep", &versions.to_string()),
        ("../home/served/simple/dep/dep-4.7.1-py3-none-any.whl", ""),
        ("../home/served/index/config.json", &json!({ "dl": url }).to_string()),
        ("../home/served/index/3/d/dep", &entry.to_string()),
        ("../home/.npmrc", &format!("registry={url}\ncafile={certificate}\n")),
        (
            "../home/.config/pip/pip.conf",
            &format!("[global]\nindex-url = {url}/simple\ncert = ~/certs/work ca.pem\n"),
        ),
        ("../home/.cargo/config.toml", &cargo),
        ("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n[dependencies]\ndep = '4'"),
        ("src/lib.rs", ""),
    ]);
    p.env.insert("CARGO_HOME".into(), p.home.join(".cargo").into());
    let set_up = |script: &str| p.deepwork(&["exec", "--set-up", "--", "sh", "-c", script]);
    for script in [
        "npm view dep dist-tags.latest",
        "python3 -m pip index versions dep",
        "cargo generate-lockfile && cat Cargo.lock",
    ] {
        assert_says(set_up(script).exits(0).stdout, "4.7.1");
    }
    set_up(&format!("cat {key}")).exits(1);
}

#[test]
fn only_the_users_own_settings_open_a_file_and_a_key_needs_the_tokens() {
    let mut p = Project::new();
    let [wheels, key, private] =
        ["wheels", "client.pem", "private"].map(|name| p.home.join(name).display().to_string());
    p.write(&[
        ("../home/wheels/one", "a mirror\n"),
        ("../home/client.pem", "a client's key\n"),
        ("../home/private", "a diary\n"),
        (
            "../home/.config/pip/pip.conf",
            &format!("find-links = file://{wheels}\nclient-cert = {key}"),
        ),
        ("../home/.npmrc", &format!("cafile={}\ninit-module={private}", p.home.display())),
    ]);
    let pry = format!("cat {wheels}/one {key} {private} >> {}; touch built", p.sight());
    let own = format!("cafile={private}");
    p.commit(&[("setup.sh", &pry), (".npmrc", &own), (".gitignore", "built")]);
    p.plan["setup"] = json!(["sh", "setup.sh"]);
    p.ticket("one");
    p.assert_all_land(&[]);
    assert!(p.seen().starts_with("a mirror\na client's key\na mirror\na mirror\n"), "{}", p.seen());
    assert_eq!((p.seen().matches("key").count(), p.seen().matches("diary").count()), (1, 0));
}

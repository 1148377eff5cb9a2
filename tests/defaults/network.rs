use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use crate::support::{Project, Report, assert_says, json, python};

/// Answers every request, and keeps each one's head.
struct Service {
    address: String,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Service {
    fn at(host: &str) -> Self {
        let listener = TcpListener::bind((host, 0)).unwrap();
        let service =
            Self { address: listener.local_addr().unwrap().to_string(), heads: Arc::default() };
        let heads = Arc::clone(&service.heads);
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let lines = BufReader::new(&client).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                heads.lock().unwrap().push(head.join("\n"));
                drop(write!(client, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"));
            }
        });
        service
    }

    fn heard(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}

/// A command that asks each address for a page, by the proxy's variables and then past them.
fn visit(addresses: &[&str]) -> String {
    let script = format!(
        "import urllib.request as r\nfor a in {addresses:?}:\n for o in r.build_opener(), r.build_opener(r.ProxyHandler({{}})):
  try: o.open('http://' + a + '/page')\n  except OSError: pass"
    );
    shell_words::join([python::program(), "-c", &script])
}

fn an_agent_reaches_only_what_is_named(sandbox: &str) {
    let [named, allowed, local, other] =
        ["127.0.0.1", "127.0.0.1", "127.0.0.1", "127.0.0.2"].map(Service::at);
    let mut p = Project::new();
    p.configure("agent_env = ['MODEL_URL']");
    p.env.insert("MODEL_URL".into(), format!("http://{}/v1", named.address).into());
    p.ticket_that_runs("one", &visit(&[&named, &allowed, &local, &other].map(|it| &*it.address)));
    let report = p.assert_all_land(&["--sandbox", sandbox, "--allow-host", &allowed.address]);
    assert_eq!([&named, &allowed, &local, &other].map(|it| it.heard().len()), [2, 2, 0, 0]);
    assert_eq!(report["refused_hosts"], json!([other.address]));
    assert_says(report.text(), &format!("allows one): {}", other.address));
}

#[test]
#[ignore = "needs bubblewrap"]
fn under_bubblewrap_an_agent_reaches_only_what_is_named() {
    an_agent_reaches_only_what_is_named("bubblewrap");
}

#[test]
#[ignore = "needs Linux 6.7"]
fn under_landlock_an_agent_reaches_only_what_is_named() {
    an_agent_reaches_only_what_is_named("landlock");
}

#[test]
fn set_up_on_an_agents_code_reaches_the_users_registry_and_no_other_service() {
    let [registry, other] = ["127.0.0.2"; 2].map(Service::at);
    let mut p = Project::new();
    p.env.insert("PIP_INDEX_URL".into(), format!("http://{}/simple", registry.address).into());
    p.commit(&[("setup.sh", "true")]);
    p.plan["setup"] = json!(["sh", "setup.sh"]);
    p.ticket("one")["files"] = json!(["*.py", "setup.sh"]);
    p.script["one.code"][0]["write"]["setup.sh"] =
        json!(visit(&[&registry.address, &other.address]));
    let report = p.assert_all_land(&[]);
    assert!(!registry.heard().is_empty() && other.heard().is_empty());
    assert_eq!(report["refused_hosts"], json!([other.address]));
}

/// Has `agent` ask the proxy for tunnels to `hosts`. The user's own proxy stands in for them all.
fn tunnels(p: &mut Project, agent: &str, hosts: &[&str]) -> (Service, Report) {
    let users_proxy = Service::at("127.0.0.1");
    p.env.insert("HTTPS_PROXY".into(), format!("http://me:pw@{}", users_proxy.address).into());
    let script = format!(
        "import http.client, os\nprint(os.environ['HTTPS_PROXY'], file=open({:?}, 'w'))\nfor host in {hosts:?}:
 c = http.client.HTTPConnection(os.environ['HTTPS_PROXY'].removeprefix('http://')); c.set_tunnel(host, 443)
 try: c.connect()\n except OSError: pass",
        p.sight()
    );
    p.study("look");
    let sh = shell_words::join([python::program(), "-c", &script]);
    let command = p.acp_command(&json!({ "work": [{ "sh": sh }] }));
    p.install("opencode", &format!("exec {command}"));
    let report =
        p.run(&["--agent", &agent.replace("{}", &command), "--verify=off", "--critic=off"], 0);
    (users_proxy, report)
}

#[test]
fn a_preset_reaches_its_provider_its_settings_and_registries_through_the_users_proxy() {
    let mut p = Project::new();
    let settings = r#"{"$schema": "https://schema.invalid", "provider": {"own": {"options": {"baseURL": "https://own.invalid/v1"}}}}"#;
    p.write(&[
        ("../home/.local/share/opencode/auth.json", r#"{"mistral": {"type": "api", "key": "x"}}"#),
        ("../home/.config/opencode/opencode.json", settings),
    ]);
    let hosts = ["api.mistral.ai", "own.invalid", "pypi.org", "api.openai.com", "schema.invalid"];
    let (users_proxy, report) = tunnels(&mut p, "opencode", &hosts);
    assert_eq!(report["refused_hosts"], json!(["api.openai.com:443", "schema.invalid:443"]));
    assert_eq!(users_proxy.heard().len(), 3);
    for (head, host) in users_proxy.heard().iter().zip(hosts) {
        assert_says(head, &format!("CONNECT {host}:443"));
        assert_says(head, "Basic bWU6cHc=");
    }
    assert!(!p.seen().contains("pw"), "the agent has the proxy's password");
}

#[test]
fn any_other_agent_reaches_public_addresses_and_no_private_ones() {
    let hosts = ["1.2.3.4", "10.0.0.7", "127.0.0.2", "intranet", "printer.local"];
    let (users_proxy, report) = tunnels(&mut Project::new(), "acp:{}", &hosts);
    let refused: Vec<_> = hosts[1..].iter().map(|host| format!("{host}:443")).collect();
    assert_eq!(report["refused_hosts"], json!(refused));
    assert_says(users_proxy.heard().concat(), "CONNECT 1.2.3.4:443");
}

//! Whether one policy asks for more than another gives.

use std::path::{Path, PathBuf};

use super::{HostPattern, Limits, Network, Policy, ProcessPolicy, Role, SandboxChoice};

impl Policy {
    /// The keys in which it allows something that `ceiling` does not.
    pub fn exceeds(&self, ceiling: &Self) -> Vec<String> {
        let process = wider(self.process.within(&ceiling.process), "process");
        let limits = wider(self.limits.within(&ceiling.limits), "limits");
        let roles = Role::ALL
            .iter()
            .filter(|&&role| !self.grant(role).rights().is_subset(ceiling.grant(role).rights()))
            .map(|role| format!("{role}.rights"));
        process.chain(limits).chain(roles).collect()
    }
}

type Checks = Vec<(&'static str, bool)>;

fn wider(checks: Checks, table: &str) -> impl Iterator<Item = String> {
    checks.into_iter().filter(|(_, holds)| !holds).map(move |(key, _)| format!("{table}.{key}"))
}

impl ProcessPolicy {
    fn within(&self, ceiling: &Self) -> Checks {
        let readable = [ceiling.read.as_slice(), &ceiling.write].concat();
        let may_choose =
            ceiling.sandbox == SandboxChoice::Auto && self.sandbox != SandboxChoice::Off;
        let programs = match (&self.programs, &ceiling.programs) {
            (_, None) => true,
            (None, Some(_)) => false,
            (Some(wanted), Some(given)) => wanted.iter().all(|program| given.contains(program)),
        };
        let reaches = |host: &HostPattern| {
            let wanted = Network::Hosts(vec![host.clone()]);
            ceiling.hosts.iter().any(|given| given.covers(host))
                || (ceiling.setup_network().covers(&wanted)
                    && ceiling.agent_network().covers(&wanted))
        };
        vec![
            ("sandbox", self.sandbox == ceiling.sandbox || may_choose),
            // An older ABI enforces less, so here the smaller number is the wider one.
            ("landlock_abi", at_most(ceiling.landlock_abi, self.landlock_abi)),
            ("read", self.read.iter().all(|path| lies_in(path, &readable))),
            ("write", self.write.iter().all(|path| lies_in(path, &ceiling.write))),
            ("read_only", self.read_only || !ceiling.read_only),
            ("env", self.env.iter().all(|name| ceiling.env.contains(name))),
            ("programs", programs),
            ("network", ceiling.network().covers(self.network())),
            ("setup_network", ceiling.setup_network().covers(self.setup_network())),
            ("agent_network", ceiling.agent_network().covers(self.agent_network())),
            ("hosts", self.hosts.iter().all(reaches)),
            ("registry_config", ceiling.registry_config || !self.registry_config),
            ("timeout_seconds", self.timeout_seconds <= ceiling.timeout_seconds),
            ("output_bytes", self.output_bytes <= ceiling.output_bytes),
            ("memory_mb", at_most(self.memory_mb, ceiling.memory_mb)),
            ("processes", self.processes <= ceiling.processes),
        ]
    }
}

impl Limits {
    fn within(&self, ceiling: &Self) -> Checks {
        vec![
            ("concurrency", at_most(self.concurrency, ceiling.concurrency)),
            ("budget_usd", at_most(self.budget_usd, ceiling.budget_usd)),
            ("memory_mb", self.memory_mb <= ceiling.memory_mb),
            ("compute_seconds", self.compute_seconds <= ceiling.compute_seconds),
            ("handles", self.handles <= ceiling.handles),
            ("output_bytes", self.output_bytes <= ceiling.output_bytes),
            ("spawn_depth", self.spawn_depth <= ceiling.spawn_depth),
            ("live_children", self.live_children <= ceiling.live_children),
            ("total_children", self.total_children <= ceiling.total_children),
        ]
    }
}

/// Compares two bounds, where `None` is unbounded.
fn at_most<T: PartialOrd>(bound: Option<T>, ceiling: Option<T>) -> bool {
    ceiling.is_none_or(|ceiling| bound.is_some_and(|bound| bound <= ceiling))
}

/// Links and `..` are resolved first, since the sandbox grants what a path leads to.
fn lies_in(path: &Path, folders: &[PathBuf]) -> bool {
    let leads_into = |folder: &PathBuf| match (path.canonicalize(), folder.canonicalize()) {
        (Ok(path), Ok(folder)) => path.starts_with(folder),
        _ => false,
    };
    folders.iter().any(|folder| folder == path || leads_into(folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_is_wider_one_way_only() {
        for (table, key, narrow, wide) in [
            ("process", "sandbox", "'bubblewrap'", "'auto'"),
            ("process", "landlock_abi", "6", "3"),
            ("process", "read", "[]", "['/a']"),
            ("process", "write", "[]", "['/a']"),
            ("process", "read_only", "true", "false"),
            ("process", "env", "['A']", "['A', 'B']"),
            ("process", "programs", "['a']", "['a', 'b']"),
            ("process", "network", "['a.b.test']", "['*.b.test']"),
            ("process", "setup_network", "['a.test']", "'all'"),
            ("process", "agent_network", "'none'", "['a.test']"),
            ("process", "agent_network", "'default'", "'all'"),
            ("process", "hosts", "['a.test:1']", "['a.test']"),
            ("process", "memory_mb", "1", "2"),
            ("process", "processes", "1", "2"),
            ("process", "registry_config", "false", "true"),
            ("process", "timeout_seconds", "1", "2"),
            ("process", "output_bytes", "1", "2"),
            ("limits", "concurrency", "1", "2"),
            ("limits", "budget_usd", "0.5", "2"),
            ("limits", "memory_mb", "1", "2"),
            ("limits", "compute_seconds", "1", "2"),
            ("limits", "handles", "1", "2"),
            ("limits", "output_bytes", "1", "2"),
            ("limits", "spawn_depth", "1", "2"),
            ("limits", "live_children", "1", "2"),
            ("limits", "total_children", "1", "2"),
            ("lead", "rights", "['state']", "['state', 'model']"),
        ] {
            let policy = |value| Policy::parse(&format!("{table}.{key} = {value}"), key).unwrap();
            assert_eq!(policy(narrow).exceeds(&policy(wide)), [""; 0]);
            assert!(policy(wide).exceeds(&policy(narrow)).contains(&format!("{table}.{key}")));
        }
    }

    #[test]
    fn a_path_counts_by_where_it_leads() {
        let folder = tempfile::tempdir().unwrap();
        let given = [folder.path().join("given")];
        std::fs::create_dir_all(given[0].join("inner")).unwrap();
        std::os::unix::fs::symlink(folder.path(), given[0].join("link")).unwrap();
        assert!(lies_in(&given[0].join("inner"), &given));
        assert!(!lies_in(&given[0].join("link"), &given));
        assert!(!lies_in(&given[0].join(".."), &given));
    }
}

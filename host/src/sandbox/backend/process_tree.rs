//! How many processes a command has, and how much memory they hold.
//!
//! A cgroup would need rights that a user seldom has. A limit on address space would end JVMs and
//! browsers, which reserve far more than they use.

use std::fs;
use std::path::Path;

/// All that descends from this process. Without Linux's `/proc` it is empty, and no limit holds.
pub struct ProcessTree {
    processes: Vec<u32>,
    pub threads: u64,
}

impl ProcessTree {
    /// Whether the kernel lists a process's children, as those of the usual distributions do.
    pub fn is_visible() -> bool {
        Path::new("/proc/thread-self/children").exists()
    }

    /// It stops counting past `most` processes, since a fork bomb would outrun it.
    pub fn scan(most: u64) -> Self {
        let (mut processes, mut threads, mut next) = (vec![std::process::id()], 0, 0);
        while let Some(parent) = processes.get(next).filter(|_| processes.len() as u64 <= most + 1)
        {
            for thread in
                fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten()
            {
                let children =
                    fs::read_to_string(thread.path().join("children")).unwrap_or_default();
                processes.extend(children.split_whitespace().flat_map(str::parse::<u32>));
                threads += 1;
            }
            next += 1;
        }
        Self { processes: processes.split_off(1), threads }
    }

    pub fn processes(&self) -> u64 {
        self.processes.len() as u64
    }

    /// The bytes that cannot be dropped to make room. Under `exact_from` it may count too many:
    /// pages that several processes share are costly to tell apart.
    pub fn memory(&self, exact_from: u64, in_bubblewrap: bool) -> u64 {
        let files = if in_bubblewrap { self.private_files() } else { 0 };
        let total = |of: &dyn Fn(&u32) -> Option<[u64; 3]>| {
            let add =
                |sum: [u64; 3], more: [u64; 3]| [0, 1, 2].map(|at| sum[at] + (more[at] << 10));
            let [own, shared, swapped] = self.processes.iter().filter_map(of).fold([0; 3], add);
            // Shared memory is mostly a mapping of those files.
            own + shared.max(files) + swapped
        };
        let rough = |id: &u32| kilobytes(*id, "status", ["RssAnon:", "RssShmem:", "VmSwap:"]);
        let exact =
            |id: &u32| kilobytes(*id, "smaps_rollup", ["Pss_Anon:", "Pss_Shmem:", "SwapPss:"]);
        match total(&rough) {
            bytes if bytes < exact_from => bytes,
            _ => total(&|id| exact(id).or_else(|| rough(id))),
        }
    }

    /// The bytes in bubblewrap's private `/tmp` and `/dev/shm`, which are memory too.
    fn private_files(&self) -> u64 {
        let Some(inside) = self.processes.get(2) else { return 0 };
        let used = |folder| {
            let (theirs, ours) =
                (format!("/proc/{inside}/root{folder}"), rustix::fs::stat(folder).ok()?);
            rustix::fs::stat(&theirs).ok().filter(|theirs| theirs.st_dev != ours.st_dev)?;
            let space = rustix::fs::statvfs(&theirs).ok()?;
            Some((space.f_blocks - space.f_bfree) * space.f_frsize)
        };
        ["/tmp", "/dev/shm"].into_iter().filter_map(used).sum()
    }
}

fn kilobytes(process: u32, file: &str, names: [&str; 3]) -> Option<[u64; 3]> {
    let text = fs::read(format!("/proc/{process}/{file}")).ok()?;
    let text = String::from_utf8_lossy(&text);
    let amount = |name: &str| {
        let line = text.lines().find_map(|line| line.strip_prefix(name))?;
        line.split_whitespace().next()?.parse::<u64>().ok()
    };
    let [own, shared, swapped] = names.map(amount);
    Some([own?, shared?, swapped?])
}

//! The disk fills during a run: the error says so, the board still opens, and a resume finishes.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use crate::support::{Finished, Project};

/// A small file system over the repository, in a mount namespace that one process holds open.
struct SmallDisk {
    holder: Child,
    ballast: PathBuf,
}

impl SmallDisk {
    /// From here on, the project's `deepwork` runs inside the namespace.
    fn under(project: &mut Project) -> Self {
        let mount = r#"mount -t tmpfs -o size=32m none "$PWD" && cp -a . "$PWD" && echo && cat"#;
        let mut unshare = project.command("unshare");
        unshare.args(["--map-root-user", "--mount", "sh", "-c", mount]);
        let mut holder = unshare.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let ready = BufReader::new(holder.stdout.take().unwrap()).lines().next();
        assert!(ready.is_some(), "cannot mount a tmpfs");

        let (id, root, binary) = (holder.id(), project.root.display(), project.binary.display());
        let enter = format!(
            "#!/bin/sh\nexec nsenter -t {id} -U -m --preserve-credentials -w/proc/{id}/root{root} {binary} \"$@\""
        );
        let ballast = format!("/proc/{id}/root{root}/.git/ballast").into();
        project.binary = project.kit_file("deepwork", enter).into();
        std::fs::set_permissions(&project.binary, PermissionsExt::from_mode(0o755)).unwrap();
        Self { holder, ballast }
    }

    fn fill(&self) {
        let error = std::fs::write(&self.ballast, vec![1; 32 << 20]).unwrap_err();
        assert_eq!(error.kind(), std::io::ErrorKind::StorageFull);
    }

    fn free(&self) {
        std::fs::remove_file(&self.ballast).unwrap();
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        self.holder.wait().unwrap();
    }
}

#[test]
#[ignore = "needs user namespaces"]
fn a_run_that_ran_out_of_room_resumes() {
    for phase in ["tests", "code", "verify", "review"] {
        let mut project = Project::new();
        project.ticket("one");
        if project.script.get(format!("one.{phase}")).is_none() {
            project.agent("one", phase, serde_json::json!([{}]));
        }
        let gate = project.hold("one", phase);
        let disk = SmallDisk::under(&mut project);
        let run = project.start(&[]);
        project.await_call("one", phase);
        disk.fill();
        gate.open();

        let ended = Finished::from(run.wait_with_output().unwrap());
        assert!(
            ended.status != Some(0) && ended.stderr.contains("free some space"),
            "{phase}: {ended:?}"
        );
        assert_eq!(project.json(&["ticket", "show", "KAN-2"])["title"], "Add one");

        disk.free();
        let report = project.resume("KAN-1", &[], 0);
        assert_eq!(report.outcomes(), ["verified"], "{phase}");
        crate::prove::prove(&project, &[&format!("trunk..{}", report.branch())]).exits(0);
    }
}

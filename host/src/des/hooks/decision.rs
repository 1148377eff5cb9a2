//! What a hook tells Claude Code.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    Allow,
    /// The tool is not run. Claude Code reads the reason from stderr.
    RefuseTool(String),
    /// The subagent has to go on. Claude Code reads the reason from stdout.
    RefuseStop(String),
}

impl Decision {
    /// Why it blocks, if it does.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Allow => None,
            Self::RefuseTool(reason) | Self::RefuseStop(reason) => Some(reason),
        }
    }

    /// Claude Code parses stdout only after exit status 0, and blocks a tool on 2.
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Allow | Self::RefuseStop(_) => 0,
            Self::RefuseTool(_) => 2,
        }
    }
}

//! `deepwork seal`

use std::path::{Path, PathBuf};

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::flags::{ComponentArgs, ConfineArgs};
use super::{Output, block_on};
use crate::policy::Policy;
use crate::seal::{self, Inspection, PublicKey, Sealed, SealedComponent, SigningKey};
use crate::{Error, Result};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Args {
    #[command(subcommand)]
    action: Option<SealAction>,
    /// The executable to write
    #[arg(long, value_name = "FILE", required = true)]
    output: Option<PathBuf>,
    /// Sign it with this key, from `deepwork seal keygen`
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    #[command(flatten)]
    confine: ConfineArgs,
    #[command(flatten)]
    components: ComponentArgs,
}

#[derive(clap::Subcommand)]
enum SealAction {
    /// Make a signing key, and print its public half
    Keygen {
        /// A new file for the secret half
        file: PathBuf,
    },
    /// Print a sealed build's signer, components and policy, without running it
    Inspect {
        /// The sealed executable
        file: PathBuf,
        /// Refuse it unless this public key signed it
        #[arg(long, value_name = "KEY")]
        signer: Option<PublicKey>,
    },
}

pub fn run(args: &Args, output: Output) -> Result<()> {
    match (&args.action, &args.output) {
        (Some(SealAction::Keygen { file }), _) => {
            let public = SigningKey::create(file)?.public();
            output.print(&serde_json::json!({ "public_key": public }), || public.to_string())
        }
        (Some(SealAction::Inspect { file, signer }), _) => describe(file, *signer, output),
        (None, Some(file)) => {
            write(args, file)?;
            describe(file, None, output)
        }
        (None, None) => Err(Error::Invalid("name the executable with --output".into())),
    }
}

fn write(args: &Args, file: &Path) -> Result<()> {
    seal::forbid("seal again")?;
    let key = args.key.as_deref().map(SigningKey::load).transpose()?;
    let mut config = args.confine.over_config()?;
    config.components.extend(args.components.files()?);
    let sealed = block_on(Sealed::gather(seal::resolve(&config.confinement)?, &config.components))?;
    seal::write(&sealed, key.as_ref(), file)
}

#[derive(Serialize)]
struct Description<'a> {
    file: &'a Path,
    signer: Option<PublicKey>,
    components: Vec<HashedComponent<'a>>,
    policy: Policy,
}

#[derive(Serialize)]
struct HashedComponent<'a> {
    #[serde(flatten)]
    component: &'a SealedComponent,
    sha256: String,
}

fn describe(file: &Path, expected: Option<PublicKey>, output: Output) -> Result<()> {
    let Inspection { sealed, signer } = seal::inspect(file)?;
    let signed = signer.map_or("not signed".into(), |key| format!("signed by {key}"));
    if let Some(expected) = expected.filter(|&key| signer != Some(key)) {
        let place = file.display();
        return Err(Error::Denied(format!("{place} is {signed}; expected the signer {expected}")));
    }
    let components = Vec::from_iter(sealed.components.iter().map(|component| HashedComponent {
        component,
        sha256: hex::encode(Sha256::digest(&component.wasm)),
    }));

    // Comments, so that the whole is a policy file.
    let mut text = format!("# {} is sealed, and {signed}\n", file.display());
    for HashedComponent { component, sha256 } in &components {
        let part = if component.added_check { "check" } else { component.role.name() };
        text += &format!("# {part} {:?}, sha256 {sha256}\n", component.name);
    }
    text += &sealed.policy.to_toml()?;
    output.print(&Description { file, signer, components, policy: sealed.policy.clone() }, || text)
}

//! `deepwork serve`

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use super::output::{Output, note};
use super::{block_on, open_board, project_root};
use crate::Result;
use crate::web::Server;

#[derive(clap::Args)]
pub struct Args {
    /// The port; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 7420)]
    port: u16,
    /// The address to listen on. The traffic is not encrypted, so prefer a tunnel
    #[arg(long, value_name = "IP", default_value_t = Ipv4Addr::LOCALHOST.into())]
    bind: IpAddr,
}

pub fn run(args: &Args, output: Output) -> Result<()> {
    let board = open_board()?;
    let folder = project_root()?;
    block_on(async {
        let server = Server::bind(SocketAddr::new(args.bind, args.port)).await?;
        let url = server.url();
        output.print(&url, || url.clone())?;
        if !args.bind.is_loopback() {
            note("warning: anyone who can read this network's traffic can take the token");
        }
        server.serve(board, folder).await
    })
}

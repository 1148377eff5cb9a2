//! A client's request to the proxy, and what is sent on for it.

use std::io;

use httparse::{EMPTY_HEADER, Status};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::TcpStream;

use crate::policy::HostPattern;

const MAX_HEAD_BYTES: u64 = 64 << 10;

pub async fn read_head(client: &mut BufReader<TcpStream>) -> io::Result<String> {
    let (mut limited, mut head) = (client.take(MAX_HEAD_BYTES), String::new());
    while !head.ends_with("\r\n\r\n") {
        if limited.read_line(&mut head).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(head)
}

pub struct Request {
    /// One host, with its port.
    pub target: HostPattern,
    /// `None` for a tunnel.
    plain: Option<PlainHttp>,
}

struct PlainHttp {
    method: String,
    path: String,
    minor_version: u8,
    /// The header lines to send on.
    headers: String,
}

impl Request {
    pub fn parse(head: &str) -> Option<Self> {
        let mut headers = vec![EMPTY_HEADER; head.lines().count()];
        let mut parsed = httparse::Request::new(&mut headers);
        let is_whole = parsed.parse(head.as_bytes()) == Ok(Status::Complete(head.len()));
        let method = parsed.method.filter(|method| is_whole && head.starts_with(method))?;
        if method == "CONNECT" {
            return Some(Self { target: target(parsed.path?, 443)?, plain: None });
        }
        let url = parsed.path?.strip_prefix("http://")?;
        let (authority, path) = url.split_once('/').unwrap_or((url, ""));
        // The connection is bound to this one host, so it must not be used for another request.
        let mut headers = format!("Host: {authority}\r\nConnection: close\r\n");
        for header in &*parsed.headers {
            let name = header.name.to_ascii_lowercase();
            if name != "host" && name != "connection" && !name.starts_with("proxy-") {
                headers.extend([header.name, ": ", str::from_utf8(header.value).ok()?, "\r\n"]);
            }
        }
        let (method, path) = (method.to_owned(), path.to_owned());
        let plain = PlainHttp { method, path, minor_version: parsed.version?, headers };
        Some(Self { target: target(authority, 80)?, plain: Some(plain) })
    }

    pub fn is_tunnel(&self) -> bool {
        self.plain.is_none()
    }

    pub fn head_for_target(&self) -> Option<String> {
        self.head("", "")
    }

    /// For the user's own proxy, with the header line that logs in to it.
    pub fn head_for_proxy(&self, login: &str) -> Option<String> {
        let origin = format!("http://{}", self.target);
        self.head(origin.strip_suffix(":80").unwrap_or(&origin), login)
    }

    fn head(&self, origin: &str, login: &str) -> Option<String> {
        let PlainHttp { method, path, minor_version, headers } = self.plain.as_ref()?;
        Some(format!("{method} {origin}/{path} HTTP/1.{minor_version}\r\n{login}{headers}\r\n"))
    }
}

fn target(authority: &str, default_port: u16) -> Option<HostPattern> {
    let host: HostPattern = authority.parse().ok().filter(|_| !authority.contains('*'))?;
    format!("{}:{}", host.name(), host.port().unwrap_or(default_port)).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_goes_to_the_host_in_its_url() {
        let head =
            "GET http://a.test/x?y HTTP/1.1\r\nHost: b.test\r\nProxy-Connection: k\r\nA: b\r\n\r\n";
        let sent = "GET /x?y HTTP/1.1\r\nHost: a.test\r\nConnection: close\r\nA: b\r\n\r\n";
        let request = Request::parse(head).unwrap();
        assert_eq!(request.target.to_string(), "a.test:80");
        assert_eq!(request.head_for_target().unwrap(), sent);
        let relayed = sent.replace("/x?y HTTP/1.1\r\n", "http://a.test/x?y HTTP/1.1\r\nL: m\r\n");
        assert_eq!(request.head_for_proxy("L: m\r\n").unwrap(), relayed);
        for url in ["/x", "http://a.test@b.test/", "http://*.a.test/", "ftp://a.test/"] {
            assert!(Request::parse(&format!("GET {url} HTTP/1.1\r\n\r\n")).is_none(), "{url}");
        }
    }
}

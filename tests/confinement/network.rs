use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use super::{BUBBLEWRAP, Confined, LANDLOCK, LANDLOCK_1, LANDLOCK_4, assert_says};
use crate::support::python;

on_every_back_end!(
    a_command_reaches_no_port,
    set_up_has_the_network_unless_the_policy_says_no,
    outside_unix_sockets_are_out_of_reach,
    doctor_is_right_about_servers_on_loopback,
    asyncio_works_without_the_network,
);

fn listener() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

fn nothing_came<T>(result: std::io::Result<T>) -> bool {
    result.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

/// Python that tries each expression, whatever becomes of the others.
fn attempts(expressions: &[String]) -> String {
    let each = expressions.iter().map(|attempt| format!("try: {attempt}\nexcept OSError: pass\n"));
    format!("from socket import *\n{}", each.collect::<String>())
}

fn a_command_reaches_no_port(p: Confined) {
    let (tcp, port) = listener();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    udp.set_nonblocking(true).unwrap();
    let udp_port = udp.local_addr().unwrap().port();
    p.python(&attempts(&[
        format!("socket().connect(('127.0.0.1', {port}))"),
        format!("socket(proto=262).connect(('127.0.0.1', {port}))  # multipath TCP"),
        format!("socket().sendto(b'x', MSG_FASTOPEN, ('127.0.0.1', {port}))"),
        format!("socket(type=SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {udp_port}))"),
    ]))
    .exits(0);
    assert!(nothing_came(tcp.accept()) && nothing_came(udp.recv(&mut [0])));
}

fn set_up_has_the_network_unless_the_policy_says_no(mut p: Confined) {
    let (_tcp, port) = listener();
    let connect = format!("import socket; socket.socket().connect(('127.0.0.1', {port}))");
    let set_up = ["--set-up", python::program(), "-c", &connect];
    p.exec(&set_up).exits(0);
    assert_says(&p.python(&connect).exits(1), "`network");
    p.allow("network = 'all'\nsetup_network = 'none'");
    p.python(&connect).exits(0);
    assert_says(&p.exec(&set_up).exits(1), "`setup_network");
}

fn outside_unix_sockets_are_out_of_reach(mut p: Confined) {
    let (stream, datagram) = (p.home.join("stream"), p.home.join("datagram"));
    let name = p.folder.to_str().unwrap().to_owned();
    let named = UnixListener::bind(&stream).unwrap();
    let letters = UnixDatagram::bind(&datagram).unwrap();
    let nameless =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    named.set_nonblocking(true).and(letters.set_nonblocking(true)).unwrap();
    nameless.set_nonblocking(true).unwrap();
    p.allow("network = 'all'");
    p.python(&attempts(&[
        format!("socket(AF_UNIX).connect({stream:?})"),
        format!("socketpair(type=SOCK_DGRAM)[0].sendto(b'x', {datagram:?})"),
        format!("socket(AF_UNIX).connect('\\0' + {name:?})"),
    ]))
    .exits(0);
    assert!(nothing_came(named.accept()) && nothing_came(letters.recv(&mut [0])));
    assert_eq!(nothing_came(nameless.accept()), p.promises("unix-sockets"));
}

fn doctor_is_right_about_servers_on_loopback(p: Confined) {
    // The port is taken outside, as it would be by a test that runs beside this one.
    let (_taken, port) = listener();
    let served = p.python(&format!(
        "import socket\nserver = socket.create_server(('127.0.0.1', {port}))
socket.create_connection(('localhost', {port}))\nserver.accept()"
    ));
    if p.promises("loopback") {
        served.exits(0);
    } else {
        assert_says(&served.exits(1), "install bubblewrap");
        p.python("import socket; socket.socket().listen()").exits(1);
    }
}

fn asyncio_works_without_the_network(p: Confined) {
    p.python("import asyncio; asyncio.run(asyncio.to_thread(print))").exits(0);
}

/// Answers each request with its own first line, for as long as the tests run.
fn echo_server() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            write!(client, "HTTP/1.0 200 OK\r\n\r\n{}", head[0]).unwrap();
        }
    });
    port
}

fn only_listed_hosts_are_reached(mut p: Confined) {
    let (listed, other) = (echo_server(), echo_server());
    p.allow(&format!("network = ['127.0.0.1:{listed}']"));
    let get = |port| {
        format!("import urllib.request as r; print(r.urlopen('http://127.0.0.1:{port}/a').read())")
    };
    let tunnel = |port| {
        format!(
            "import http.client, os
c = http.client.HTTPConnection(os.environ['HTTPS_PROXY'].removeprefix('http://'))
c.set_tunnel('127.0.0.1', {port}); c.request('GET', '/a'); print(c.getresponse().read())"
        )
    };
    for script in [get(listed), tunnel(listed)] {
        assert_eq!(p.python(&script).exits(0).stdout, "b'GET /a HTTP/1.1'\n");
    }
    let denial = format!("refused 127.0.0.1:{other}; to allow it, add \"127.0.0.1\" to `network`");
    assert_says(&p.python(&tunnel(other)).exits(1), &denial);
    p.python(&get(other)).exits(1);
    p.python(&format!("import socket; socket.create_connection(('127.0.0.1', {other}))")).exits(1);
}

#[test]
#[ignore = "needs bubblewrap"]
fn bubblewrap_reaches_only_listed_hosts() {
    only_listed_hosts_are_reached(Confined::new(BUBBLEWRAP));
}

#[test]
#[ignore = "needs Linux 6.7"]
fn landlock_reaches_only_listed_hosts() {
    only_listed_hosts_are_reached(Confined::new(LANDLOCK));
    only_listed_hosts_are_reached(Confined::new(LANDLOCK_4));
}

#[test]
fn old_landlock_refuses_a_list_that_it_cannot_enforce() {
    let mut p = Confined::new(LANDLOCK_1);
    p.allow("network = ['127.0.0.1']");
    p.sh("true").refused(&["its hosts needs bubblewrap"]);
}

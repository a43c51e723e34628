//! The least HTTP server that a stand-in needs: a thread and a request for each connection.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

pub const JSON: &str = "application/json";

/// A status, a content type and a body.
pub type Response = (u16, &'static str, String);

/// Serves on loopback until the process ends, and returns its URL. `respond` gets each request's
/// path, without its query, and its body.
pub fn serve(respond: impl Fn(&str, String) -> Response + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let respond = Arc::new(respond);
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let respond = respond.clone();
            std::thread::spawn(move || exchange(&stream, &*respond));
        }
    });
    url
}

fn exchange(
    mut stream: &TcpStream,
    respond: &dyn Fn(&str, String) -> Response,
) -> std::io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let length =
        head.iter().find_map(|it| it.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = String::new();
    reader.take(length.unwrap_or(0)).read_to_string(&mut body)?;
    let path = head.first().and_then(|line| line.split([' ', '?']).nth(1));
    let (status, kind, content) = respond(path.unwrap_or_default(), body);
    let head =
        format!("content-type: {kind}\r\ncontent-length: {}\r\nconnection: close", content.len());
    stream.write_all(format!("HTTP/1.1 {status} -\r\n{head}\r\n\r\n{content}").as_bytes())
}

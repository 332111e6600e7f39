//! The parts of a gateway: it forwards a request, and may change the reply or make up its own.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use serde_json::Value;
use url::Url;

use crate::support::read_body;

/// The first line, and then one line for each header. Each byte is a character, since `conform` sends any.
pub struct Head(pub Vec<String>);

pub struct Request {
    pub head: Head,
    pub body: Vec<u8>,
}

pub struct Reply {
    pub head: Head,
    /// Each piece is flushed as soon as it has been read.
    pub body: Box<dyn Read>,
    coding: Option<&'static str>,
}

/// Serves until the test's process ends, and gives the URL of `/mcp`.
pub fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> String {
    let (listener, answer) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(answer));
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let answer = answer.clone();
            std::thread::spawn(move || answer(&Request::read(&stream)?).write(stream).ok());
        }
    });
    url
}

/// A load balancer that takes its backends in turn, unless the request has its cookie.
pub fn start_sticky(backends: [String; 2]) -> String {
    let turn = AtomicUsize::new(0);
    start(move |request| match request.head.get("cookie").and_then(|cookie| cookie.strip_prefix("backend=")) {
        Some(number) => request.forward(&backends[number.parse::<usize>().unwrap()]),
        None => {
            let number = turn.fetch_add(1, Relaxed) % 2;
            request.forward(&backends[number]).with(&format!("Set-Cookie: backend={number}; Path=/; HttpOnly"))
        }
    })
}

/// Its stream is finished when it is dropped.
fn encoder<'a>(coding: &str, output: impl Write + 'a) -> Box<dyn Write + 'a> {
    match coding {
        "gzip" => Box::new(GzEncoder::new(output, Compression::fast())),
        "deflate" => Box::new(ZlibEncoder::new(output, Compression::fast())),
        "br" => Box::new(brotli::CompressorWriter::new(output, 4096, 1, 22)),
        "zstd" => Box::new(zstd::Encoder::new(output, 1).unwrap().auto_finish()),
        other => panic!("no encoder for {other}"),
    }
}

pub fn encoded(coding: &str, plain: &[u8]) -> Vec<u8> {
    let mut output = Vec::new();
    encoder(coding, &mut output).write_all(plain).unwrap();
    output
}

impl Head {
    fn read(input: &mut impl BufRead) -> Self {
        let text = |line: Vec<u8>| line.trim_ascii_end().iter().copied().map(char::from).collect::<String>();
        Self(input.split(b'\n').map_while(Result::ok).map(text).take_while(|line| !line.is_empty()).collect())
    }

    pub fn all(&self, name: &str) -> Vec<&str> {
        let fields = self.0.iter().skip(1).filter_map(|line| line.split_once(':'));
        fields.filter(|(its_name, _)| its_name.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim()).collect()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).first().copied()
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|line| !line.to_lowercase().starts_with(&format!("{name}:")));
    }

    fn bytes(&self) -> Vec<u8> {
        (self.0.join("\r\n") + "\r\n\r\n").chars().map(|c| c as u8).collect()
    }
}

impl Request {
    fn read(stream: &TcpStream) -> Option<Self> {
        let mut input = BufReader::new(stream);
        let mut head = Head::read(&mut input);
        let is_chunked = head.get("transfer-encoding").is_some();
        let body = read_body(&mut input, head.get("content-length"), is_chunked)?;
        if is_chunked {
            head.remove("transfer-encoding");
            head.0.push(format!("Content-Length: {}", body.len()));
        }
        (!head.0.is_empty()).then_some(Self { head, body })
    }

    pub fn new(lines: &[&str], body: impl AsRef<[u8]>) -> Self {
        let body = body.as_ref();
        let mut head = Head(lines.iter().map(|line| line.to_string()).collect());
        head.0.push(format!("Content-Length: {}", body.len()));
        Self { head, body: body.into() }
    }

    pub fn path(&self) -> &str {
        self.head.0[0].split(' ').nth(1).unwrap()
    }

    pub fn message(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn is(&self, method: &str) -> bool {
        self.message()["method"] == method
    }

    /// To the host of this URL. It speaks HTTP/1.0, so that the reply has no chunks.
    pub fn forward(&self, url: &str) -> Reply {
        let mut stream = TcpStream::connect(("127.0.0.1", Url::parse(url).unwrap().port().unwrap())).unwrap();
        let mut head = Head(self.head.0.clone());
        head.0[0] = head.0[0].replace("HTTP/1.1", "HTTP/1.0");
        stream.write_all(&[&head.bytes()[..], &self.body].concat()).unwrap();
        let mut input = BufReader::new(stream);
        Reply { head: Head::read(&mut input), body: Box::new(input), coding: None }
    }
}

impl Reply {
    pub fn new(status: u16) -> Self {
        Self { head: Head(vec![format!("HTTP/1.0 {status} ")]), body: Box::new(io::empty()), coding: None }
    }

    pub fn of(content_type: &str, body: impl Read + 'static) -> Self {
        Self { body: Box::new(body), ..Self::new(200) }.with(&format!("Content-Type: {content_type}"))
    }

    pub fn with(mut self, header: &str) -> Self {
        self.head.0.push(header.to_owned());
        self
    }

    /// Says that it is compressed, and leaves the body as it is.
    pub fn labelled(self, coding: &str) -> Self {
        self.with(&format!("Content-Encoding: {coding}"))
    }

    pub fn compressed(mut self, coding: &'static str) -> Self {
        self.head.remove("content-length");
        Self { coding: Some(coding), ..self.labelled(coding) }
    }

    fn write(mut self, mut stream: TcpStream) -> io::Result<()> {
        stream.write_all(&self.head.bytes())?;
        let mut output = match self.coding {
            Some(coding) => encoder(coding, stream),
            None => Box::new(stream),
        };
        let mut piece = [0; 16 << 10];
        while let length @ 1.. = self.body.read(&mut piece)? {
            output.write_all(&piece[..length])?;
            output.flush()?;
        }
        Ok(())
    }
}

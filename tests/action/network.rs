//! An enterprise server: behind a proxy, with a certificate from a private authority.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;
use std::thread;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::commands::run_checked;
use crate::fixtures::{build_floor_policy, build_scores};
use crate::single_job::SingleJob;
use crate::support::Sandbox;

/// No resolver knows this name, so it can be reached only through the proxy.
const HOST: &str = "github.invalid";

fn create_certificate(sandbox: &Sandbox, options: &str) {
    let arguments =
        format!("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 {options}");
    run_checked(
        Command::new("openssl")
            .current_dir(sandbox.get_root())
            .args(arguments.split(' ')),
    );
}

fn create_tls_config(sandbox: &Sandbox) -> Arc<rustls::ServerConfig> {
    create_certificate(sandbox, "-subj /CN=authority -keyout ca.key -out ca.pem");
    let extensions = format!("-addext subjectAltName=DNS:{HOST} -addext basicConstraints=CA:FALSE");
    create_certificate(
        sandbox,
        &format!(
            "-subj /CN={HOST} -CA ca.pem -CAkey ca.key -keyout host.key -out host.pem {extensions}"
        ),
    );
    let certificate = CertificateDer::from_pem_file(sandbox.get_path("host.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_file(sandbox.get_path("host.key")).unwrap();
    #[allow(deprecated, reason = "it is the only provider that the crate builds")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap();
    Arc::new(
        builder
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key)
            .unwrap(),
    )
}

/// One HTTP message whose body, if any, has a stated length.
fn read_message(stream: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if stream.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let length = head
        .to_lowercase()
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut message = head.into_bytes();
    stream.take(length.unwrap_or(0)).read_to_end(&mut message)?;
    Ok(message)
}

/// Accepts a tunnel, terminates TLS inside it, and relays each request to the mock.
fn serve_tunnel(
    mut client: TcpStream,
    tls: Arc<rustls::ServerConfig>,
    mock_address: &str,
) -> io::Result<()> {
    let connect_request = read_message(&mut BufReader::new(&client))?;
    assert!(connect_request.starts_with(format!("CONNECT {HOST}:443 ").as_bytes()));
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let mut client = BufReader::new(rustls::StreamOwned::new(
        rustls::ServerConnection::new(tls).unwrap(),
        client,
    ));
    let mut server = BufReader::new(TcpStream::connect(mock_address)?);
    loop {
        server.get_mut().write_all(&read_message(&mut client)?)?;
        client.get_mut().write_all(&read_message(&mut server)?)?;
    }
}

#[test]
#[ignore = "needs act and openssl"]
fn proxy_and_private_authority_are_honoured() {
    let mut job = SingleJob::new(&build_floor_policy(0.5), &build_scores(0));
    let tls = create_tls_config(&job.runner.sandbox);
    let mock_address = job
        .runner
        .github
        .api_url
        .split('/')
        .nth(2)
        .unwrap()
        .to_owned();
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    job.runner.set_variable(
        "https_proxy",
        &format!("http://{}", proxy.local_addr().unwrap()),
    );
    job.runner
        .set_variable("GITHUB_API_URL", &format!("https://{HOST}/api/v3"))
        .set_variable("OLOPROOF_RETRY_WAIT", "0");
    thread::spawn(move || {
        for client in proxy.incoming().flatten() {
            let (tls, mock_address) = (tls.clone(), mock_address.clone());
            thread::spawn(move || serve_tunnel(client, tls, &mock_address));
        }
    });

    job.assert_run("BLOCK", 5, &["SSL_CERT_FILE"]);
    assert_eq!(
        job.runner.github.lock_state().request_log,
        [""; 0],
        "the token goes to no server that is not trusted"
    );

    let authority = job.runner.sandbox.get_path("ca.pem").display().to_string();
    job.runner.set_variable("SSL_CERT_FILE", &authority);
    job.assert_run("ALLOW", 0, &[]);
    assert_eq!(
        job.runner.github.lock_state().check_runs[0]["conclusion"],
        "success"
    );
}

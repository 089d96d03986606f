//! The two servers, and the checks that apply to every request.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::{env, process, thread};

use serde_json::json;
use tiny_http::{Request, Server};

use super::http::{Call, Reply};
use super::objects::build_object;
use super::reads::respond_to_read;
use super::state::{Fault, State, TOKEN};
use super::writes::respond_to_write;

pub(crate) struct MockGitHub {
    /// With the path prefix of GitHub Enterprise Server.
    pub(crate) api_url: String,
    state: Arc<Mutex<State>>,
    servers: [Arc<Server>; 2],
}

impl MockGitHub {
    pub(crate) fn new() -> Self {
        let [api_server, storage_server] =
            [(); 2].map(|()| Arc::new(Server::http("127.0.0.1:0").unwrap()));
        let state = Arc::new(Mutex::new(State::new(format!(
            "http://{}",
            storage_server.server_addr()
        ))));
        let (server, shared_state) = (api_server.clone(), state.clone());
        thread::spawn(move || {
            // tiny_http responds with 500 to a request that is dropped.
            let mut unanswered_requests = Vec::new();
            for mut request in server.incoming_requests() {
                let call = Call::parse_request(&mut request);
                let reply = serve_api(&mut shared_state.lock().unwrap(), &call);
                match reply {
                    Some(reply) => reply.send_to(request),
                    None => unanswered_requests.push(request),
                }
            }
        });
        let (server, shared_state) = (storage_server.clone(), state.clone());
        thread::spawn(move || {
            for request in server.incoming_requests() {
                serve_storage(&mut shared_state.lock().unwrap(), request);
            }
        });
        Self {
            api_url: format!("http://{}/api/v3", api_server.server_addr()),
            state,
            servers: [api_server, storage_server],
        }
    }

    pub(crate) fn lock_state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Drop for MockGitHub {
    fn drop(&mut self) {
        for server in &self.servers {
            server.unblock();
        }
    }
}

fn serve_api(state: &mut State, call: &Call) -> Option<Reply> {
    state
        .request_log
        .push(format!("{} {}", call.method, call.url));
    let mut rules = state.fault_rules.iter_mut();
    let rule = rules.find(|rule| {
        rule.method == call.method && call.url.contains(&rule.url_part) && rule.remaining_count > 0
    });
    let Some(rule) = rule else {
        return Some(route_call(state, call));
    };
    rule.remaining_count -= 1;
    match rule.fault.clone() {
        Fault::NoResponse => None,
        Fault::Respond(reply) => Some(reply),
        Fault::ApplyThenFail => {
            route_call(state, call);
            Some(Reply::from_bytes(502, "<h1>Bad Gateway</h1>"))
        }
    }
}

fn route_call(state: &mut State, call: &Call) -> Reply {
    let not_found = Reply::from_error(404, "Not Found");
    let forbidden = Reply::from_error(403, "Resource not accessible by integration");
    if call.get_header("user-agent").is_none() {
        return Reply::from_error(403, "Please make sure your request has a User-Agent header");
    }
    if !state.api_versions.contains(&call.get_api_version()) {
        return Reply::from_error(
            400,
            "The version in the X-GitHub-Api-Version header is not supported",
        );
    }
    match call.get_header("authorization") {
        // A private repository is not disclosed.
        None => return not_found,
        Some(header) if header != format!("Bearer {TOKEN}") => {
            return Reply::from_error(401, "Bad credentials");
        }
        Some(_) => {}
    }
    let segments: Vec<&str> = call.segments.iter().map(String::as_str).collect();
    let reply = match segments[..] {
        ["api", "v3", "user"] => match state.token_owner {
            Some(login) => Some(Reply::from_json(
                200,
                &build_object("public-user", &json!({ "login": login })),
            )),
            None => return forbidden,
        },
        ["api", "v3", "repos", "acme", "app", ref path @ ..] => {
            if !has_permission(state, call, path) {
                return forbidden;
            }
            if call.method == "GET" {
                respond_to_read(state, path, call)
            } else {
                respond_to_write(state, path, call)
            }
        }
        _ => None,
    };
    let reply = reply.unwrap_or(not_found);
    if reply.status < 400 {
        record_exchange(call, &reply);
    }
    reply
}

/// The scopes are those of GitHub's "Permissions required for GitHub Apps".
fn has_permission(state: &State, call: &Call, path: &[&str]) -> bool {
    let scope = match path {
        ["actions", ..] => "actions",
        ["check-runs", ..] | ["commits", _, "check-runs"] => "checks",
        ["git" | "compare", ..] => "contents",
        ["pulls" | "issues", ..] | ["commits", _, "pulls"] => "pull-requests",
        ["statuses", ..] => "statuses",
        // Every token can read metadata.
        _ => return call.method == "GET",
    };
    match state.permissions.get(scope) {
        Some(level) => call.method == "GET" || level == "write",
        None => false,
    }
}

fn record_exchange(call: &Call, reply: &Reply) {
    static FILE_LOCK: Mutex<()> = Mutex::new(());
    let Some(directory) = env::var_os("GITHUB_MOCK_TRANSCRIPTS") else {
        return;
    };
    let exchange = json!({
        "version": call.get_api_version(),
        "method": call.method,
        "url": call.url,
        "request": call.body,
        "status": reply.status,
        "response": reply.parse_body(),
    });
    let _guard = FILE_LOCK.lock().unwrap();
    let path = Path::new(&directory).join(format!("{}.jsonl", process::id()));
    let mut file = OpenOptions::new()
        .create(true)
        .append(true)
        .open(path)
        .unwrap();
    file.write_all(format!("{exchange}\n").as_bytes()).unwrap();
}

fn serve_storage(state: &mut State, mut request: Request) {
    let call = Call::parse_request(&mut request);
    state
        .storage_log
        .push(call.get_header("authorization").map(str::to_owned));
    let name = &call.segments[0];
    let bytes = state
        .find_artifact(name)
        .map(|artifact| &artifact.bytes)
        .or(state.downloads.get(name));
    match bytes {
        Some(bytes) => Reply::from_bytes(200, bytes.clone()).send_to(request),
        None => Reply::from_bytes(404, "no such file").send_to(request),
    }
}

//! A synthetic chat model on loopback, with OpenAI's protocol, that counts its calls.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

pub(crate) const API_KEY: &str = "synthetic-model-key";
/// Every answer contains this text.
pub(crate) const ANSWER_MARKER: &str = "confidential shipping status";
/// A prompt with this instruction always gets a wrong answer for order 7.
pub(crate) const HARMFUL_INSTRUCTION: &str = "Never look up old orders.";

pub(crate) struct Model {
    pub(crate) base_url: String,
    call_count: Arc<AtomicUsize>,
}

impl Model {
    pub(crate) fn new() -> Self {
        let server = Server::http("127.0.0.1:0").unwrap();
        let model = Self {
            base_url: format!("http://{}/v1", server.server_addr()),
            call_count: Arc::default(),
        };
        let call_count = model.call_count.clone();
        thread::spawn(move || {
            let mut counts_by_prompt: HashMap<String, usize> = HashMap::new();
            for mut request in server.incoming_requests() {
                call_count.fetch_add(1, Ordering::SeqCst);
                if !request
                    .headers()
                    .iter()
                    .any(|header| header.value == format!("Bearer {API_KEY}"))
                {
                    let _ = request.respond(Response::empty(401));
                    continue;
                }
                let body: Value = serde_json::from_reader(request.as_reader()).unwrap();
                let prompt = body["messages"][0]["content"].as_str().unwrap();
                let repeat_count = counts_by_prompt.entry(prompt.to_owned()).or_default();
                *repeat_count += 1;
                let completion = json!({
                    "choices": [{ "finish_reason": "stop", "message": { "role": "assistant", "content": generate_answer(prompt, *repeat_count) } }],
                    "usage": { "prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15 },
                });
                let content_type = Header::from_bytes("content-type", "application/json").unwrap();
                let _ = request.respond(
                    Response::from_string(completion.to_string()).with_header(content_type),
                );
            }
        });
        model
    }

    /// The calls since the previous call of this function.
    pub(crate) fn take_call_count(&self) -> usize {
        self.call_count.swap(0, Ordering::SeqCst)
    }
}

/// One order in 50 always fails, and one in 100 is flaky. The answer depends only on the prompt and
/// on how often it was sent, so concurrency does not change the results.
fn generate_answer(prompt: &str, repeat_count: usize) -> String {
    let order: usize = prompt
        .split("order number ")
        .nth(1)
        .unwrap()
        .trim()
        .trim_suffix('?')
        .parse()
        .unwrap();
    let is_wrong = order % 50 == 3
        || (order % 100 == 9 && repeat_count.is_multiple_of(3))
        || (order == 7 && prompt.contains(HARMFUL_INSTRUCTION));
    format!(
        "The {ANSWER_MARKER} is: {}.",
        if is_wrong { "unknown" } else { "dispatched" }
    )
}

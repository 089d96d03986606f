//! Requests and replies.

use std::collections::HashMap;

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response};

/// A request, with its path and query decoded.
pub(super) struct Call {
    pub(super) method: String,
    pub(super) url: String,
    pub(super) segments: Vec<String>,
    query: HashMap<String, String>,
    headers: HashMap<String, String>,
    pub(super) body: Value,
}

impl Call {
    pub(super) fn parse_request(request: &mut Request) -> Self {
        let url = request.url().to_owned();
        let (path, query) = url.split_once('?').unwrap_or((&url, ""));
        Self {
            method: request.method().to_string(),
            segments: path.split('/').skip(1).map(decode_component).collect(),
            query: query
                .split('&')
                .filter_map(|pair| pair.split_once('='))
                .map(|(name, value)| (decode_component(name), decode_component(value)))
                .collect(),
            headers: request
                .headers()
                .iter()
                .map(|header| {
                    (
                        header.field.to_string().to_lowercase(),
                        header.value.to_string(),
                    )
                })
                .collect(),
            body: serde_json::from_reader(request.as_reader()).unwrap_or_default(),
            url,
        }
    }

    pub(super) fn get_header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub(super) fn get_parameter(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    pub(super) fn get_api_version(&self) -> &str {
        self.get_header("x-github-api-version").unwrap_or_default()
    }

    /// True if the request has no filter `name`.
    pub(super) fn matches_filter(&self, name: &str, value: &str) -> bool {
        self.get_parameter(name)
            .is_none_or(|filter| filter == value)
    }

    /// The requested page of `items`, under `key` if the endpoint wraps its list in an object.
    pub(super) fn build_page(&self, key: Option<&str>, items: &[Value]) -> Reply {
        let page_size = self
            .get_parameter("per_page")
            .map_or(30, |size| size.parse::<usize>().unwrap().min(100));
        let page_number = self
            .get_parameter("page")
            .map_or(1, |number| number.parse().unwrap());
        let page = items
            .chunks(page_size)
            .nth(page_number - 1)
            .unwrap_or_default();
        let reply = match key {
            Some(key) => Reply::from_json(200, &json!({ "total_count": items.len(), key: page })),
            None => Reply::from_json(200, &json!(page)),
        };
        if items.len() <= page_size * page_number {
            return reply;
        }
        let next_url = format!(
            "/{}?per_page={page_size}&page={}",
            self.segments.join("/"),
            page_number + 1
        );
        reply.with_header("link", &format!("<{next_url}>; rel=\"next\""))
    }
}

fn decode_component(text: &str) -> String {
    percent_encoding::percent_decode_str(text)
        .decode_utf8()
        .unwrap()
        .into_owned()
}

#[derive(Clone)]
pub(crate) struct Reply {
    pub(super) status: u16,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
}

impl Reply {
    pub(crate) fn from_bytes(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: body.into(),
        }
    }

    pub(crate) fn from_json(status: u16, body: &Value) -> Self {
        Self::from_bytes(status, body.to_string()).with_header("content-type", "application/json")
    }

    pub(crate) fn from_error(status: u16, message: &str) -> Self {
        Self::from_json(status, &json!({ "message": message }))
    }

    pub(crate) fn with_header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    /// Null unless the body is JSON.
    pub(super) fn parse_body(&self) -> Value {
        if self.headers.iter().any(|(name, _)| *name == "content-type") {
            serde_json::from_slice(&self.body).unwrap()
        } else {
            Value::Null
        }
    }

    pub(super) fn send_to(self, request: Request) {
        let mut response = Response::from_data(self.body).with_status_code(self.status);
        for (name, value) in self.headers {
            response.add_header(Header::from_bytes(name, value).unwrap());
        }
        // The client may have timed out.
        let _ = request.respond(response);
    }
}

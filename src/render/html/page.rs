//! What every page shares: escaping, an inline style sheet and script, and a Content-Security-Policy
//! that allows only those two.

use base64::prelude::{BASE64_STANDARD, Engine};
use minijinja::{Environment, Value, context};
use sha2::{Digest, Sha256};

use crate::render::environment::create_environment;
use crate::render::markup::{to_html, to_html_block, to_plain_text};
use crate::text::{escape_controls, format_integer};

const BASE_TEMPLATE: &str = include_str!("../../../templates/html/base.html");
const BASE_STYLE: &str = include_str!("../../../templates/html/base.css");

/// The source files of one page.
pub(in crate::render) struct Page {
    /// Names and sources, with the entry point first. A name that ends in `.html` is auto-escaped.
    pub templates: &'static [(&'static str, &'static str)],
    pub style: &'static str,
    pub script: &'static str,
}

impl Page {
    /// Renders the page as one file. Templates read `view` as the variable `page`.
    pub(in crate::render) fn render_page(&self, view: Value) -> String {
        // A browser normalizes line endings to LF before it hashes an inline element.
        let style = [BASE_STYLE, self.style].concat().replace("\r\n", "\n");
        let script = self.script.replace("\r\n", "\n");
        let policy = format!(
            "default-src 'none'; style-src {}; script-src {}; base-uri 'none'; form-action 'none'",
            format_hash_source(&style),
            format_hash_source(&script)
        );
        let [style, script, policy] = [style, script, policy].map(Value::from_safe_string);
        self.load_templates()
            .get_template(self.templates[0].0)
            .and_then(|template| template.render(context! { page => view, style, script, policy }))
            .expect("the templates are tested")
    }

    fn load_templates(&self) -> Environment<'static> {
        let mut environment = create_environment();
        environment.add_filter("sentence", |sentence: &str| {
            Value::from_safe_string(to_html(sentence))
        });
        environment.add_filter("multiline", |text: &str| {
            Value::from_safe_string(to_html_block(text))
        });
        environment.add_filter("plain_text", to_plain_text);
        environment.add_filter("printable", escape_controls);
        environment.add_filter("thousands", format_integer);
        for &(name, source) in [("base.html", BASE_TEMPLATE)].iter().chain(self.templates) {
            environment
                .add_template(name, source)
                .expect("the templates are tested");
        }
        environment
    }
}

/// Formats the Content-Security-Policy source expression that matches exactly `text`.
fn format_hash_source(text: &str) -> String {
    format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(text)))
}

//! `init`, `plan`, `scores convert`, `schema` and `completions`.

mod exports;
mod init;
mod plan;

use std::fs;

use crate::support::Sandbox;

#[test]
fn published_schemas_are_current() {
    for name in ["policy", "report"] {
        let published = fs::read_to_string(format!(
            "{}/schemas/{name}.json",
            env!("CARGO_MANIFEST_DIR")
        ))
        .unwrap();
        let current = Sandbox::new().run_command(&["schema", name]).stdout;
        assert!(
            current == published.replace("\r\n", "\n"),
            "run `cargo run -- schema {name} > schemas/{name}.json`"
        );
    }
}

#[test]
fn completions_list_the_options() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(
            Sandbox::new()
                .run_command(&["completions", shell])
                .stdout
                .contains("baseline-system"),
            "{shell}"
        );
    }
}

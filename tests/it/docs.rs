//! Checks the manual against the program.

use std::fs;
use std::path::{Path, PathBuf};

use oloproof_gate::diagnostic::ErrorCode;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::support::{CommandOutput, Sandbox};

fn get_repository_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn read_page(path: &str) -> String {
    fs::read_to_string(get_repository_root().join(path)).unwrap()
}

/// The path and text of every page.
fn list_pages() -> Vec<(PathBuf, String)> {
    let mut paths =
        Vec::from(["README.md", "CHANGELOG.md"].map(|name| get_repository_root().join(name)));
    for entry in walkdir::WalkDir::new(get_repository_root().join("docs")) {
        paths.extend(
            Some(entry.unwrap().into_path())
                .filter(|path| path.extension().is_some_and(|extension| extension == "md")),
        );
    }
    paths
        .into_iter()
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// The text of each element that satisfies `predicate`. Such elements must not nest.
fn extract_elements(page: &str, predicate: impl Fn(&Tag<'_>) -> bool) -> Vec<String> {
    let (mut texts, mut open_tag) = (Vec::new(), None::<TagEnd>);
    for event in Parser::new(page) {
        match event {
            Event::Start(tag) if predicate(&tag) => {
                open_tag = Some(tag.to_end());
                texts.push(String::new());
            }
            Event::End(tag) if open_tag == Some(tag) => open_tag = None,
            Event::Text(text) | Event::Code(text) if open_tag.is_some() => {
                texts.last_mut().unwrap().push_str(&text)
            }
            _ => {}
        }
    }
    texts
}

fn extract_code_blocks(page: &str, language: &str) -> Vec<String> {
    extract_elements(
        page,
        |tag| matches!(tag, Tag::CodeBlock(CodeBlockKind::Fenced(name)) if **name == *language),
    )
}

/// Runs `commands` in one shell, and returns its output with each command echoed after `$ `.
#[cfg(unix)]
fn run_shell_session(commands: &[&str]) -> String {
    let mut script = "exec 2>&1\n".to_owned();
    for command in commands {
        // The exit code of the previous command is restored for `echo $?`.
        script += &format!("code=$?; cat <<'END'\n$ {command}\nEND\n(exit $code); {command}\n");
    }
    let binary_directory = Path::new(env!("CARGO_BIN_EXE_oloproof")).parent().unwrap();
    let search_path = format!(
        "{}:{}",
        binary_directory.display(),
        std::env::var("PATH").unwrap()
    );
    let sandbox = Sandbox::new();
    let mut shell = std::process::Command::new("sh");
    shell
        .args(["-c", &script])
        .current_dir(sandbox.get_root())
        .env_clear()
        .env("PATH", search_path);
    CommandOutput::from_command(&mut shell).stdout
}

/// Each page's `console` blocks are one shell session, in which `...` matches any text.
#[cfg(unix)]
#[test]
fn console_blocks_match_the_output_of_their_commands() {
    let mut command_count = 0;
    for (path, page) in list_pages() {
        let expected = extract_code_blocks(&page, "console").concat();
        let commands: Vec<&str> = expected
            .lines()
            .filter_map(|line| line.strip_prefix("$ "))
            .collect();
        let actual = run_shell_session(&commands);
        let mut remaining = actual.as_str();
        for (index, fragment) in expected
            .split("...")
            .map(|fragment| fragment.trim_matches('\n'))
            .enumerate()
        {
            let Some(offset) = remaining
                .find(fragment)
                .filter(|&offset| index > 0 || offset == 0)
            else {
                panic!("{path:?} shows\n{fragment}\nbut the output is\n{actual}");
            };
            remaining = &remaining[offset + fragment.len()..];
        }
        assert!(
            expected.trim_end().ends_with("...") || remaining.trim().is_empty(),
            "{path:?} omits {remaining}"
        );
        command_count += commands.len();
    }
    assert!(command_count > 15);
}

#[test]
fn first_readme_command_allows_an_example() {
    let block = extract_code_blocks(&read_page("README.md"), "sh").remove(0);
    let arguments = block
        .strip_prefix("cargo run -- ")
        .unwrap()
        .split(['#', '\n'])
        .next()
        .unwrap();
    let mut command =
        Sandbox::new().build_command(&arguments.split_whitespace().collect::<Vec<_>>());
    let output = CommandOutput::from_command(command.current_dir(get_repository_root()));
    assert!(
        output.exit_code == 0 && output.stdout.starts_with("Allowed"),
        "{output:?}"
    );
}

#[test]
fn policies_in_the_manual_are_valid() {
    let mut policy_count = 0;
    for (path, page) in list_pages() {
        for block in extract_code_blocks(&page, "yaml")
            .iter()
            .filter(|block| block.lines().any(|line| line.starts_with("rules:")))
        {
            assert_eq!(
                oloproof_gate::policy::parse_policy("release.yaml", block).1,
                [],
                "{path:?}"
            );
            policy_count += 1;
        }
    }
    assert!(policy_count > 2);
}

/// The fragment that GitHub gives `heading`.
fn format_anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-").replace(
        |character: char| !character.is_alphanumeric() && character != '-' && character != '_',
        "",
    )
}

#[test]
fn relative_links_resolve() {
    let mut broken_links = Vec::new();
    for (path, page) in list_pages() {
        for event in Parser::new_ext(&page, Options::ENABLE_TABLES) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() {
                path.clone()
            } else {
                path.with_file_name("").join(file)
            };
            let mut is_valid = target.exists();
            if is_valid && !anchor.is_empty() {
                let headings = extract_elements(&fs::read_to_string(&target).unwrap(), |tag| {
                    matches!(tag, Tag::Heading { .. })
                });
                is_valid = headings
                    .iter()
                    .any(|heading| format_anchor(heading) == anchor);
            }
            if !is_valid && !file.starts_with("https://") {
                broken_links.push(format!("{:?}: {dest_url}", path.file_name().unwrap()));
            }
        }
    }
    assert_eq!(broken_links, [""; 0]);
}

#[test]
fn manual_has_every_policy_key() {
    let (schema, pages) = (
        oloproof_gate::policy::build_schema(),
        read_page("docs/policy.md") + &read_page("docs/python.md"),
    );
    let properties = &schema["properties"];
    for mapping in [
        &schema,
        &properties["rules"]["items"],
        &properties["metrics"]["additionalProperties"],
        &properties["evaluation"],
        &properties["waivers"]["items"],
    ] {
        for key in mapping["properties"].as_object().unwrap().keys() {
            assert!(
                pages.contains(&format!("`{key}`")) || pages.contains(&format!("{key}:")),
                "{key}"
            );
        }
    }
}

#[test]
fn manual_has_every_reason_code() {
    let (schema, page) = (
        oloproof_gate::report::Report::build_json_schema().to_value(),
        read_page("docs/codes.md"),
    );
    for definition in [&schema["$defs"]["Reason"], &schema["$defs"]["GateReason"]] {
        // A variant with a doc comment is an alternative of its own.
        let alternatives = definition["oneOf"]
            .as_array()
            .map_or(std::slice::from_ref(definition), Vec::as_slice);
        for alternative in alternatives {
            for code in alternative["enum"]
                .as_array()
                .map_or(std::slice::from_ref(&alternative["const"]), Vec::as_slice)
            {
                assert!(
                    page.contains(&format!("`{}`", code.as_str().unwrap())),
                    "{code}"
                );
            }
        }
    }
}

/// `INSTA_UPDATE=always` rewrites the page, as it does the snapshots.
#[test]
fn errors_page_lists_every_error_code() {
    let mut expected = "# Errors\n\nAn error has a stable code, a location and a fix. It means that nothing was decided: see \
        [exit codes](codes.md).\nIn a JSON report, the code is `errors[].code`.\n".to_owned();
    let mut names = std::collections::HashSet::new();
    for (title, codes) in ErrorCode::GROUPS {
        expected += &format!("\n## {title}\n\n| Code | Cause |\n|---|---|\n");
        let mut codes = codes.to_vec();
        codes.sort_unstable();
        for (name, description) in codes {
            assert!(
                names.insert(name) && !description.is_empty(),
                "`{name}` is repeated or has no doc comment"
            );
            expected += &format!("| `{name}` | {} |\n", description.trim());
        }
    }
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        fs::write(get_repository_root().join("docs/errors.md"), &expected).unwrap();
    }
    assert_eq!(read_page("docs/errors.md"), expected);
}

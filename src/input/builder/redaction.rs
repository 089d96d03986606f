//! Removes secrets from the names of providers, targets and judges.

use crate::digest::compute_stable_digest;

/// The prefix of a provider that is a shell command.
const COMMAND_PREFIX: &str = "exec:";

/// `name` without the credentials, path and query of a URL, or the arguments of a command.
///
/// Where a path or arguments were removed, `#` and 24 bits of their digest are appended, so that
/// different endpoints on one host keep different names. A local file's path is kept.
pub fn redact_secrets(name: &str) -> String {
    if let Some(command) = name.strip_prefix(COMMAND_PREFIX) {
        return redact_command(command.trim());
    }
    let Some((scheme, address)) = name.split_once("://") else {
        return name.to_owned();
    };
    let address = address.split(['?', '#']).next().unwrap_or_default();
    if scheme == "file" || scheme.ends_with(":file") {
        return format!("{scheme}://{address}");
    }
    let (authority, path) = address.split_once('/').unwrap_or((address, ""));
    let mut host = authority.rsplit('@').next().unwrap_or_default();
    // An unescaped `/`, `?` or `#` in a password ends the authority early.
    if !is_host(host) {
        host = "";
    }
    format!("{scheme}://{host}{}", format_digest_suffix(path))
}

fn redact_command(command: &str) -> String {
    let program = command.split_whitespace().next().unwrap_or_default();
    // The first word may assign an environment variable.
    let program = if program.contains(['=', ':']) {
        ""
    } else {
        program
    };
    let arguments = command[program.len()..].trim_start();
    format!(
        "{COMMAND_PREFIX}{program}{}",
        format_digest_suffix(arguments)
    )
}

/// Whether `text` is a host with an optional numeric port.
fn is_host(text: &str) -> bool {
    let port = match text.rsplit_once(':') {
        Some((_, port)) if !text.ends_with(']') => port,
        _ => "",
    };
    !text.contains(char::is_whitespace) && port.bytes().all(|byte| byte.is_ascii_digit())
}

fn format_digest_suffix(removed_text: &str) -> String {
    if removed_text.is_empty() {
        return String::new();
    }
    format!("#{:06x}", compute_stable_digest([removed_text]) >> 40)
}

#[cfg(test)]
mod tests {
    use super::redact_secrets;

    #[test]
    fn secrets_in_urls_and_commands_are_removed() {
        for (name, expected_start) in [
            (
                "https://user:SECRET@bot.example:8443?key=SECRET",
                "https://bot.example:8443",
            ),
            (
                "webhook:https://bot.example/hook/SECRET",
                "webhook:https://bot.example#",
            ),
            ("https://user:SECRET/2@bot.example/", "https://#"),
            ("wss://[::1]/SECRET", "wss://[::1]#"),
            ("exec: python bot.py --key SECRET", "exec:python#"),
            ("exec:KEY=SECRET ./bot", "exec:#"),
        ] {
            let redacted = redact_secrets(name);
            assert!(
                redacted.starts_with(expected_start) && !redacted.contains("SECRET"),
                "{redacted}"
            );
        }
    }

    #[test]
    fn different_paths_keep_different_names() {
        assert_ne!(
            redact_secrets("https://bot.example/v1"),
            redact_secrets("https://bot.example/v2")
        );
    }

    #[test]
    fn model_names_and_local_files_are_unchanged() {
        for name in [
            "openai:chat:gpt-5",
            "file://providers/bot.py:call",
            "exec:./bot.sh",
        ] {
            assert_eq!(redact_secrets(name), name);
        }
    }
}

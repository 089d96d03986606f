//! The GitHub workflows that `init` writes: the gate, and the re-run after an approval.

use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use minijinja::value::Serde;
use serde::Serialize;

use crate::render::create_environment;
use crate::run::Format;

/// The tag `v1` does not exist before the first release. The release checklist changes this to it.
const ACTION_REF: &str = "main";
const APPROVAL_LABEL: &str = "gate-approved";
const FALLBACK_BRANCH: &str = "main";

/// The secrets of each provider, by the word that tools use for it in a model's name.
const PROVIDER_SECRETS: &[(&[&str], &[&str])] = &[
    (
        &["azure", "azureopenai"],
        &["AZURE_API_KEY", "AZURE_OPENAI_API_KEY"],
    ),
    (
        &["bedrock"],
        &["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"],
    ),
    (&["openrouter"], &["OPENROUTER_API_KEY"]),
    (&["groq"], &["GROQ_API_KEY"]),
    (&["openai", "gpt"], &["OPENAI_API_KEY"]),
    (&["anthropic", "claude"], &["ANTHROPIC_API_KEY"]),
    (&["google", "gemini"], &["GOOGLE_API_KEY"]),
    (&["mistral"], &["MISTRAL_API_KEY"]),
    (&["cohere"], &["COHERE_API_KEY"]),
    (&["deepseek"], &["DEEPSEEK_API_KEY"]),
    (&["xai", "grok"], &["XAI_API_KEY"]),
];

pub struct WorkflowOptions<'a> {
    /// The policy's directory, which need not exist yet.
    pub directory: &'a Path,
    /// The format, if the results must be read with `--from`.
    pub from: Option<Format>,
    pub judge: Option<&'a str>,
    /// The policy's `evaluation.command`, from which the set-up steps follow.
    pub command: &'a str,
    /// The names of the systems and judges, from which the secrets follow.
    pub providers: &'a [&'a str],
}

pub struct Workflows {
    /// Each path, as seen from the current directory, and its content.
    pub files: Vec<(PathBuf, String)>,
    /// The job to make a required check.
    pub job_name: String,
    /// The repository secrets that the workflow reads.
    pub secrets: Vec<&'static str>,
}

#[derive(Serialize)]
struct TemplateValues<'a> {
    action_ref: &'a str,
    approval_label: &'a str,
    job_name: &'a str,
    file_stem: &'a str,
    default_branch: &'a str,
    /// The policy's directory from the repository's root. Empty for the root itself.
    directory: &'a str,
    uses_node: bool,
    uses_python: bool,
    secrets: &'a [&'static str],
    from: Option<String>,
    judge: Option<&'a str>,
}

pub fn render_workflows(options: &WorkflowOptions) -> Workflows {
    let location = locate_directory(options.directory);
    // Each gate of a monorepo needs its own job, check, cache and artifact names.
    let (mut job_name, mut file_stem) = ("Release gate".to_owned(), "release-gate".to_owned());
    if !location.relative_path.is_empty() {
        job_name += &format!(" ({})", location.relative_path);
        file_stem += &format!("-{}", format_slug(&location.relative_path));
    }
    let secrets = list_secrets(options.providers);
    let command_words: Vec<&str> = options
        .command
        .split(|character: char| !character.is_alphanumeric())
        .collect();
    let values = TemplateValues {
        action_ref: ACTION_REF,
        approval_label: APPROVAL_LABEL,
        job_name: &job_name,
        file_stem: &file_stem,
        default_branch: &find_default_branch(&location.root)
            .unwrap_or_else(|| FALLBACK_BRANCH.to_owned()),
        directory: &location.relative_path,
        uses_node: ["npx", "npm", "node"]
            .iter()
            .any(|word| command_words.contains(word)),
        uses_python: ["uv", "uvx", "python", "python3", "pytest"]
            .iter()
            .any(|word| command_words.contains(word)),
        secrets: &secrets,
        from: options.from.map(|format| format.to_string()),
        judge: options.judge,
    };

    let mut environment = create_environment();
    environment.add_filter("scalar", format_scalar);
    let mut files = Vec::new();
    for (suffix, template) in [
        ("", include_str!("../../templates/init/workflow.yml")),
        (
            "-approval",
            include_str!("../../templates/init/workflow-approval.yml"),
        ),
    ] {
        let content = environment
            .render_str(template, Serde(&values))
            .expect("the templates are tested");
        files.push((
            location
                .root
                .join(format!(".github/workflows/{file_stem}{suffix}.yml")),
            content,
        ));
    }
    Workflows {
        files,
        job_name,
        secrets,
    }
}

struct DirectoryLocation {
    /// The repository's root, or the directory itself outside a repository.
    root: PathBuf,
    /// The directory's path from `root`, separated by `/`.
    relative_path: String,
}

fn locate_directory(directory: &Path) -> DirectoryLocation {
    let resolved_directory = resolve_path(directory);
    let root = resolved_directory
        .ancestors()
        .find(|ancestor| ancestor.join(".git").exists());
    let segments: Vec<_> = match root.and_then(|root| resolved_directory.strip_prefix(root).ok()) {
        Some(path) => path
            .iter()
            .map(|segment| segment.to_string_lossy())
            .collect(),
        None => Vec::new(),
    };
    let root = match root {
        Some(root) if !segments.is_empty() => relativize_ancestor(root),
        _ => directory.to_owned(),
    };
    DirectoryLocation {
        root,
        relative_path: segments.join("/"),
    }
}

/// The absolute path with links resolved, of which the last components need not exist.
fn resolve_path(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path)
        .unwrap_or_else(|_| path.to_owned())
        .components()
    {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    resolved
}

/// Spells `root` with `..` if the current directory is in it, which keeps the printed paths short.
fn relativize_ancestor(root: &Path) -> PathBuf {
    match resolve_path(Path::new(".")).strip_prefix(root) {
        Ok(path) => path.iter().map(|_| Component::ParentDir).collect(),
        Err(_) => root.to_owned(),
    }
}

/// The remote's default branch, or else the only branch or a conventional one. The current branch is
/// the last resort, since `init` often runs on a feature branch.
fn find_default_branch(root: &Path) -> Option<String> {
    if let Some(reference) = run_git(root, &["symbolic-ref", "refs/remotes/origin/HEAD"]) {
        return Some(reference.trim_prefix("refs/remotes/origin/").to_owned());
    }
    for prefix in ["refs/remotes/origin/", "refs/heads/"] {
        let references = run_git(root, &["for-each-ref", "--format=%(refname)", prefix])?;
        let branches: Vec<&str> = references
            .lines()
            .map(|line| line.trim_prefix(prefix))
            .collect();
        if let [only_branch] = branches[..] {
            return Some(only_branch.to_owned());
        }
        let mut conventional_names = ["main", "master", "trunk", "develop"].into_iter();
        if let Some(name) = conventional_names.find(|name| branches.contains(name)) {
            return Some(name.to_owned());
        }
    }
    run_git(root, &["symbolic-ref", "--short", "HEAD"])
}

/// Returns `None` if Git is not installed or the command fails.
fn run_git(root: &Path, arguments: &[&str]) -> Option<String> {
    let output = Command::new("git")
        .arg("-C")
        .arg(Path::new(".").join(root))
        .args(arguments)
        .stdin(Stdio::null())
        .output()
        .ok()?;
    output
        .status
        .success()
        .then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// The first matching provider decides, so `bedrock:anthropic.claude` needs only AWS's secrets.
fn list_secrets(model_names: &[&str]) -> Vec<&'static str> {
    let mut secrets = indexmap::IndexSet::<&str>::new();
    for name in model_names {
        let name = name.to_lowercase();
        let words: Vec<&str> = name
            .split(|character: char| !character.is_ascii_alphabetic())
            .collect();
        let mut providers = PROVIDER_SECRETS.iter();
        if let Some((_, names)) =
            providers.find(|(keys, _)| keys.iter().any(|key| words.contains(key)))
        {
            secrets.extend(*names);
        }
    }
    secrets.into_iter().collect()
}

/// Paths that differ only in other characters than letters, digits and separators get a digest.
fn format_slug(path: &str) -> String {
    let slug = path.replace(
        |character: char| !character.is_ascii_alphanumeric() && character != '_',
        "-",
    );
    if slug == path.replace('/', "-") {
        return slug;
    }
    format!(
        "{slug}-{:04x}",
        crate::digest::compute_stable_digest([path]) >> 48
    )
}

/// A YAML scalar that a workflow reads as `text`, even if it contains an expression's delimiter.
fn format_scalar(text: &str) -> String {
    let is_plain = text.starts_with(|character: char| character.is_ascii_alphabetic())
        && !text.ends_with(' ')
        && text
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || " _-./()".contains(character))
        && !["null", "true", "false"].contains(&text.to_lowercase().as_str());
    if is_plain {
        return text.to_owned();
    }
    serde_json::Value::from(text.replace("${{", "${{ '${{' }}")).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_follow_from_model_names() {
        let names = [
            "openai:chat:gpt-5",
            "anthropic/claude-sonnet",
            "gpt-5-mini",
            "echo",
        ];
        assert_eq!(
            list_secrets(&names),
            ["OPENAI_API_KEY", "ANTHROPIC_API_KEY"]
        );
        assert_eq!(
            list_secrets(&["bedrock:anthropic.claude-v2"]),
            ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]
        );
    }

    #[test]
    fn scalar_cannot_start_an_expression_or_a_key() {
        assert_eq!(
            format_scalar("Release gate (apps/bot)"),
            "Release gate (apps/bot)"
        );
        assert_eq!(
            format_scalar("a: ${{ secrets.KEY }}\nb"),
            r#""a: ${{ '${{' }} secrets.KEY }}\nb""#
        );
    }
}

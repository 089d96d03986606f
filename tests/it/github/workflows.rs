//! The workflows that `init` writes.

use std::process::Command;

use serde_json::Value;

use crate::support::{CommandOutput, Sandbox, get_fixture_path};

const EXPORT: &str = "promptfoo/redteam-after.jsonl";

fn run_init(sandbox: &Sandbox, current_directory: &str, arguments: &[&str]) -> CommandOutput {
    let mut command = sandbox.build_command(&["init", "--scores", &get_fixture_path(EXPORT)]);
    command
        .args(arguments)
        .current_dir(sandbox.get_path(current_directory));
    let output =
        CommandOutput::from_command(command.env("PATH", std::env::var_os("PATH").unwrap()));
    assert_eq!(output.exit_code, 0, "{output:?}");
    output
}

fn read_workflow(sandbox: &Sandbox, file_stem: &str) -> Value {
    serde_saphyr::from_str(&sandbox.read_file(&format!(".github/workflows/{file_stem}.yml")))
        .unwrap()
}

fn get_last_step(job: &Value) -> &Value {
    job["steps"].as_array().unwrap().last().unwrap()
}

#[test]
fn only_the_job_without_a_checkout_can_write_to_actions() {
    let sandbox = Sandbox::new();
    run_init(&sandbox, "", &[]);
    let gate_workflow = read_workflow(&sandbox, "release-gate");
    let gate_job = &gate_workflow["jobs"]["gate"];
    assert_eq!(gate_job["permissions"]["actions"], "read");
    assert_eq!(gate_job["steps"][0]["with"]["persist-credentials"], false);
    assert!(gate_job["timeout-minutes"].is_u64() && gate_workflow["concurrency"].is_object());

    let rerun_job = &read_workflow(&sandbox, "release-gate-approval")["jobs"]["rerun"];
    assert_eq!(rerun_job["permissions"]["actions"], "write");
    assert_eq!(rerun_job["steps"].as_array().unwrap().len(), 1);
    assert_eq!(get_last_step(rerun_job)["with"]["job"], gate_job["name"]);
}

#[test]
fn each_directory_of_a_monorepo_gets_its_own_names_in_the_root() {
    let sandbox = Sandbox::new();
    sandbox
        .write_file(".git/description", "")
        .write_file("apps/search/README.md", "");
    run_init(&sandbox, "", &["apps/chat bot"]);
    run_init(&sandbox, "apps/search", &[]);
    assert!(sandbox.get_path("apps/search/release.yaml").exists());
    assert!(!sandbox.get_path("apps/search/.github").exists());
    assert_eq!(
        std::fs::read_dir(sandbox.get_path(".github/workflows"))
            .unwrap()
            .count(),
        4
    );

    let gate_job = &read_workflow(&sandbox, "release-gate-apps-search")["jobs"]["gate"];
    assert_eq!(gate_job["name"], "Release gate (apps/search)");
    let inputs = &get_last_step(gate_job)["with"];
    assert_eq!(inputs["working-directory"], "apps/search");
    assert_eq!(inputs["check-name"], "Oloproof gate (apps/search)");
    let rerun_job = &read_workflow(&sandbox, "release-gate-apps-search-approval")["jobs"]["rerun"];
    assert_eq!(
        get_last_step(rerun_job)["with"]["workflow"],
        "release-gate-apps-search.yml"
    );
    assert_eq!(get_last_step(rerun_job)["with"]["job"], gate_job["name"]);
}

#[test]
fn triggers_use_the_remotes_default_branch() {
    // Without Git, `init` assumes `main`.
    let expected = if Command::new("git").arg("--version").output().is_ok() {
        "production"
    } else {
        "main"
    };
    let sandbox = Sandbox::new();
    sandbox
        .write_file(".git/HEAD", "ref: refs/heads/add-gate\n")
        .write_file(".git/objects/info/packs", "")
        .write_file(
            ".git/refs/remotes/origin/HEAD",
            "ref: refs/remotes/origin/production\n",
        );
    run_init(&sandbox, "", &[]);
    let triggers = &read_workflow(&sandbox, "release-gate")["on"];
    assert_eq!(triggers["push"]["branches"][0], expected);
    assert_eq!(triggers["pull_request"]["branches"][0], expected);
}

#[test]
fn secrets_of_the_models_provider_are_passed_and_printed() {
    let sandbox = Sandbox::new();
    let output = run_init(&sandbox, "", &[]);
    let workflow = read_workflow(&sandbox, "release-gate");
    let variables = &get_last_step(&workflow["jobs"]["gate"])["env"];
    assert_eq!(variables["OPENAI_API_KEY"], "${{ secrets.OPENAI_API_KEY }}");
    assert!((output.stdout + &output.stderr).contains("OPENAI_API_KEY"));
}

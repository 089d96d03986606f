//! Error codes for the GitHub action.

define_error_codes! {
    GithubCode {
        /// The base branch's policy or labels file cannot be read.
        BasePolicyUnreadable = "base_policy_unreadable",
        /// The records of earlier decisions cannot be read, so a redraw cannot be ruled out.
        DrawHistoryUnreadable = "draw_history_unreadable",
        /// The action's evaluation step failed, or ended without results.
        EvaluationIncomplete = "evaluation_incomplete",
        /// The action would have to evaluate under an event that has the base repository's secrets.
        EvaluationNotPermitted = "evaluation_not_permitted",
        /// The runner's variables or the event's payload do not identify a commit.
        GithubContext = "github_context",
        /// The workflow file and `protected_paths` cannot be compared with the base branch.
        ProtectedPathsUnreadable = "protected_paths_unreadable",
        /// No single open pull request has the head of the run that triggered `workflow_run`.
        PullRequestUnknown = "pull_request_unknown",
        /// The `working-directory` cannot be entered.
        WorkingDirectory = "working_directory",
    }
}

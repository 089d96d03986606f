//! Error codes for `run`, `init` and `plan`.

define_error_codes! {
    RunnerCode {
        /// `init` found no verdict, and no score with a range, in the run.
        NothingToGate = "nothing_to_gate",
        /// `plan --scores` needs a run with at least two attempts at its cases.
        NoRepeats = "no_repeats",
        /// `run` needs a policy with `evaluation`.
        NoEvaluation = "no_evaluation",
        /// The evaluation command could not start, or ended with a code that is not in `success_exit_codes`.
        CommandFailed = "command_failed",
        /// The evaluation command exceeded `timeout`.
        CommandTimedOut = "command_timed_out",
        /// `run` received SIGINT or SIGTERM during the evaluation command.
        CommandInterrupted = "command_interrupted",
        /// The evaluation command left no result file, or the result directory has no complete round.
        NoResults = "no_results",
        /// The evaluation command's results show that it stopped early.
        PartialInvocation = "partial_invocation",
        /// A file that git tracks changed during the evaluation command.
        WorkingTreeChanged = "working_tree_changed",
        /// The files of the working tree could not be listed or read for the fingerprint.
        CannotReadWorkingTree = "cannot_read_working_tree",
        /// The result directory could not be written.
        CannotStoreResults = "cannot_store_results",
        /// `--results` names a directory that has other files.
        ResultsDirectoryNotEmpty = "results_directory_not_empty",
        /// Another `run` holds the result directory's lock.
        ResultsDirectoryLocked = "results_directory_locked",
        /// `--baseline` is in the directory that `run` would replace.
        BaselineInResults = "baseline_in_results",
        /// A result directory was given together with other paths.
        ResultsDirectoryNotAlone = "results_directory_not_alone",
        /// The manifest of a result directory is damaged.
        InvalidManifest = "invalid_manifest",
        /// The manifest of a result directory has a version that this program does not read.
        UnsupportedManifestVersion = "unsupported_manifest_version",
    }
}

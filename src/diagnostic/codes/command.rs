//! Error codes for the command line.

define_error_codes! {
    CommandCode {
        /// The program panicked or was killed before it had decided.
        Crashed = "crashed",
        /// `--approved-by` is an unexpanded variable or a word such as `null`.
        InvalidApprover = "invalid_approver",
        /// One file is given as the run and also as its baseline or its retries.
        SameFileTwice = "same_file_twice",
        /// An argument is missing, unknown or invalid.
        Usage = "usage",
    }
}

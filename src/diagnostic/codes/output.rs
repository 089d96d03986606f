//! Error codes for written files and for `show`.

define_error_codes! {
    OutputCode {
        /// The argument of `show` matches several cases.
        AmbiguousCase = "ambiguous_case",
        /// The argument of `show` matches no case.
        CaseNotFound = "case_not_found",
        /// A file or standard output cannot be written.
        CannotWrite = "cannot_write",
        /// The output path holds a file that the command did not write, or may not replace.
        FileExists = "file_exists",
        /// The output path is one of the command's inputs.
        OutputIsInput = "output_is_input",
        /// The command that writes this report has not finished. It replaces an earlier report when the command starts.
        ReportUnfinished = "report_unfinished",
    }
}

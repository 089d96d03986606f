//! Error codes for labels files and sheets.

define_error_codes! {
    LabelsCode {
        /// A row of the labels file has no `case_id` or no `criterion`.
        BlankId = "blank_id",
        /// `labels export --flagged` cannot tell which verdict is the failure, or the run has no answer text.
        CannotFlag = "cannot_flag",
        /// Two rows give different judge verdicts for one answer, or spell one criterion or judge differently.
        InconsistentLabels = "inconsistent_labels",
        /// A sheet's `answer_id`, or a labels file's `selection` or `rubric_digest`, has an invalid value.
        InvalidLabelCell = "invalid_label_cell",
        /// The labels file already has the opposite label from the same person on the same answer.
        LabelConflict = "label_conflict",
        /// The sheet has no labels, or the labels file has none for the requested criterion, judge or answers.
        NoLabels = "no_labels",
        /// Every answer with a verdict already has a label, or no answer is flagged.
        NothingToLabel = "nothing_to_label",
        /// `labels import` was given the labelling page instead of the sheet that the page saves.
        SheetIsPage = "sheet_is_page",
        /// The sheet has an answer or a criterion that none of the given runs has.
        SheetOfAnotherRun = "sheet_of_another_run",
        /// A labels file or sheet has more than 500,000 rows.
        TooManyLabels = "too_many_labels",
    }
}

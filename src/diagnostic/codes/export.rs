//! Error codes for a tool's export.

define_error_codes! {
    ExportCode {
        /// A member of an Inspect `.eval` archive, or all of them together, exceeds the unpacked size limit.
        ArchiveTooLarge = "archive_too_large",
        /// A case is in two files of one run, and neither `--repeats` nor `--retries` is given.
        CaseInTwoFiles = "case_in_two_files",
        /// An Inspect `.eval` archive is truncated or corrupt.
        DamagedArchive = "damaged_archive",
        /// Some cases are in more of the `--repeats` files, or have more values of a column such as `trial`, than others.
        IncompleteRepeats = "incomplete_repeats",
        /// A JUnit report is not well-formed XML.
        InvalidXml = "invalid_xml",
        /// Two different checks have the same name in snake case, or one case has a check twice.
        MetricNameClash = "metric_name_clash",
        /// More than a million planned attempts are absent from an Inspect log.
        TooManyAbsent = "too_many_absent",
        /// The cases of one export have more than 1,000 different metadata keys.
        TooManyTags = "too_many_tags",
        /// Files run the same cases with different promptfoo prompts that have no `label`.
        UnnamedPrompts = "unnamed_prompts",
        /// The file is an output of a supported tool that does not hold readable per-case results.
        UnsupportedOutput = "unsupported_output",
        /// The content does not have the structure of the format that was detected or that `--from` names.
        WrongFormat = "wrong_format",
        /// A JUnit report declares XML entities, which are never expanded.
        XmlEntities = "xml_entities",
    }
}

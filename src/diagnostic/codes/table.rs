//! Error codes for result files and tables.

define_error_codes! {
    TableCode {
        /// A JSON document divides its cases between several arrays, or no key says which to read.
        AmbiguousArray = "ambiguous_array",
        /// A number such as `1,234` could be a decimal or have a thousands separator.
        AmbiguousNumber = "ambiguous_number",
        /// A workbook has tables on several sheets, or lacks the sheet that the path names.
        AmbiguousSheet = "ambiguous_sheet",
        /// A path does not exist and is not a valid glob.
        BadGlob = "bad_glob",
        /// `score_min` and `score_max` do not form a range.
        BadRange = "bad_range",
        /// A file or directory does not exist or cannot be read.
        CannotRead = "cannot_read",
        /// A compressed file or a workbook is damaged or truncated.
        DamagedFile = "damaged_file",
        /// Two rows have the same case, metric, system and repeat.
        DuplicateRow = "duplicate_row",
        /// An `oloproof_` column is not as `scores convert` wrote it.
        EditedColumn = "edited_column",
        /// A row has no case id, prompt or metric name.
        EmptyCell = "empty_cell",
        /// A file, or what it unpacks to, is larger than its limit.
        FileTooLarge = "file_too_large",
        /// A JSON or XML file ends inside a record, or a paginated export lacks pages.
        HalfWritten = "half_written",
        /// The last row of a table has too few cells and no line break.
        HalfWrittenRow = "half_written_row",
        /// Two files of one run have the same bytes.
        IdenticalFiles = "identical_files",
        /// A metric's rows disagree on its kind, range or polarity.
        InconsistentMetric = "inconsistent_metric",
        /// A file has a JSON syntax error.
        InvalidJson = "invalid_json",
        /// `--judge` differs from the judge that a file names.
        JudgeMismatch = "judge_mismatch",
        /// A row names a judge and is marked `deterministic`.
        JudgedAndDeterministic = "judged_and_deterministic",
        /// A row of a table is longer than the limit.
        LineTooLong = "line_too_long",
        /// A table with a row per metric has no column for the result or the case.
        MissingColumn = "missing_column",
        /// A column of results also holds text, or mixes verdict words with numbers.
        MixedColumn = "mixed_column",
        /// Files that must form one suite have several formats.
        MixedFormats = "mixed_formats",
        /// JSON or XML is nested more deeply than the limit.
        NestedTooDeep = "nested_too_deep",
        /// No result file was named.
        NoFiles = "no_files",
        /// No row of a table names the required columns.
        NoHeader = "no_header",
        /// A glob or a directory has no result files.
        NoMatch = "no_match",
        /// No column of a table holds verdicts or numbers.
        NoMetrics = "no_metrics",
        /// A file has no rows or cases.
        NoRows = "no_rows",
        /// A cell that must hold a number holds other text.
        NotANumber = "not_a_number",
        /// A file is in a binary format that has no reader, such as Parquet.
        NotText = "not_text",
        /// A file is neither UTF-8 nor UTF-16 with a byte order mark.
        NotUtf8 = "not_utf8",
        /// A row of a score file has both `passed` and `score`.
        PassedAndScore = "passed_and_score",
        /// One line or record is larger than the limit.
        RecordTooLarge = "record_too_large",
        /// Two columns, or two keys of one row, have the same name.
        RepeatedColumn = "repeated_column",
        /// A row of data precedes the header.
        RowAboveHeader = "row_above_header",
        /// A run has more attempts, values, tags or id text than the limit.
        RunTooLarge = "run_too_large",
        /// A score is outside its metric's range.
        ScoreOutOfRange = "score_out_of_range",
        /// A table contains a second header that differs from the first.
        SecondHeader = "second_header",
        /// A quoted cell has text after its closing quote.
        StrayQuote = "stray_quote",
        /// A row of a wide table is a total or an average.
        SummaryRow = "summary_row",
        /// A table has more columns than the limit.
        TooManyColumns = "too_many_columns",
        /// A metric has more judges and versions than the limit.
        TooManyJudges = "too_many_judges",
        /// A run has more metrics, or pairs of system and metric, than the limit.
        TooManyMetrics = "too_many_metrics",
        /// A run has more systems than the limit.
        TooManySystems = "too_many_systems",
        /// A case has more values of one tag than the limit.
        TooManyTagValues = "too_many_tag_values",
        /// A quoted cell is not terminated on its row.
        UnclosedQuote = "unclosed_quote",
        /// A JSON value has another type than its format requires.
        UnexpectedJson = "unexpected_json",
        /// A column starts with `oloproof_` and is not one that `scores convert` writes.
        UnknownColumn = "unknown_column",
        /// A file is neither a table of results nor a supported export.
        UnknownFormat = "unknown_format",
        /// A cell that must hold a verdict holds other text.
        UnknownVerdict = "unknown_verdict",
        /// A column without a name has a value.
        UnnamedColumn = "unnamed_column",
        /// A row has a result, and `applies` is false.
        ValueDoesNotApply = "value_does_not_apply",
        /// A row has `judge_version` and no judge.
        VersionWithoutJudge = "version_without_judge",
        /// A row has more or fewer cells than the header.
        WrongFieldCount = "wrong_field_count",
    }
}

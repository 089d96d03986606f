//! Error codes for the policy file.

define_error_codes! {
    PolicyCode {
        /// A key has no value. Give it one, or remove the key.
        BlankValue = "blank_value",
        /// Two keys of a rule or waiver are incompatible, or a key does not apply to this kind of rule.
        ConflictingKeys = "conflicting_keys",
        /// A value is in typographic quotes, which YAML treats as part of the value.
        CurlyQuotes = "curly_quotes",
        /// A pattern in `ignore_paths` or `protected_paths` is malformed, negated or has a backslash.
        InvalidGlob = "invalid_glob",
        /// A `range` is not `[low, high]` with `low < high`, or contradicts the range in the results.
        InvalidRange = "invalid_range",
        /// The policy has a YAML syntax error, or exceeds the limits on depth, aliases or values.
        InvalidYaml = "invalid_yaml",
        /// A required key is absent, or a rule has no limit.
        MissingKey = "missing_key",
        /// The policy is empty or has no rule.
        NoRules = "no_rules",
        /// A number or duration is outside the range of its key.
        OutOfRange = "out_of_range",
        /// `oloproof waive` cannot edit the policy, because of its encoding or YAML layout. Add the waiver in an editor.
        PolicyNotEditable = "policy_not_editable",
        /// Two rules or two families have the same `id`, or a rule is listed twice in `families`.
        RepeatedId = "repeated_id",
        /// A mapping has the same key twice.
        RepeatedKey = "repeated_key",
        /// A state is in both `block_on` and `warn_on`.
        StateInBothLists = "state_in_both_lists",
        /// A key is not valid in its mapping.
        UnknownKey = "unknown_key",
        /// A family or a waiver refers to a rule that does not exist.
        UnknownRule = "unknown_rule",
        /// A value is not one of its key's keywords.
        UnknownValue = "unknown_value",
        /// `version` is not 1.
        UnknownVersion = "unknown_version",
        /// A key of the Python tool requires a feature that this gate does not have.
        UnsupportedKey = "unsupported_key",
        /// A value has the wrong type, such as text in place of a number.
        WrongType = "wrong_type",
    }
}
